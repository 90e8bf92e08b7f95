#include "triggers/slack/thread.h"

#include <algorithm>

#include "triggers/slack/text.h"

namespace paddock::triggers {
namespace {

constexpr int messages_per_page = 200;
constexpr int max_thread_pages = 10;
constexpr size_t max_thread_bytes = 64 * kib;
constexpr size_t max_message_bytes = 16 * kib;

// Apps say most of what they say in blocks and attachments.
void collect_words(const Json& part, Strings& words) {
  if (const auto* list = part.if_array()) {
    for (const Json& item : *list) collect_words(item, words);
  }
  if (!part.is_object() || contains(Strings{"rich_text", "actions"}, text_of(part, "type"))) return;
  for (const char* key : {"pretext", "title", "text", "value"}) {
    std::string text = text_of(part, key);
    if (!text.empty() && (words.empty() || words.back() != text)) words.push_back(std::move(text));
  }
  for (const char* key : {"text", "fields", "elements", "blocks", "attachments"})
    collect_words(member(part, key), words);
}

std::string writer_of(const Json& message, const std::string& bot) {
  const std::string user = text_of(message, "user");
  if (!user.empty() && user == bot) return "you";
  const std::string app = text_of(message, "bot_id");
  return app.empty() ? user : "the app " + app;
}

}  // namespace

JsonArray files_of(const Json& message) {
  JsonArray files;
  for (const Json& file : array_of(message, "files")) {
    const std::string id = text_of(file, "id");
    const std::string name = printable(shorten(text_of(file, "name"), 80));
    if (is_word(id, ""))
      files.push_back(JsonObject{{"id", id}, {"name", name.empty() ? id : name}});
  }
  return files;
}

Task<> Transcript::read(SlackApi& api, std::string channel, std::string thread) {
  const std::string method = "conversations.replies";
  JsonObject arguments{{"channel", channel}, {"ts", thread}, {"limit", messages_per_page}};
  if (!span_.after.empty()) arguments["oldest"] = span_.after;
  if (!span_.before.empty()) arguments["latest"] = span_.before;
  for (int count = 0; count < max_thread_pages; ++count) {
    const auto page = co_await api.call(method, arguments);
    if (!page) {
      has_failed_ = true;
      trouble_ =
          fmt::format("{} of this thread could not be read: {}.",
                      count == 0 ? "The earlier messages" : "Some messages", page.error().message);
      co_return;
    }
    for (const Json& message : array_of(*page, "messages")) add(message);
    const std::string cursor = text_of(member(*page, "response_metadata"), "next_cursor");
    if (cursor.empty()) co_return;
    arguments["cursor"] = cursor;
  }
  trouble_ = "This thread is too long to read to its end, so its latest messages are left out.";
}

void Transcript::add(const Json& message) {
  // Slack's times have one width, so they sort as text. Any page may repeat the first message.
  const std::string time = text_of(message, "ts");
  if (time <= std::max(span_.after, latest_) || (!span_.before.empty() && time >= span_.before))
    return;
  latest_ = time;
  const std::string writer = writer_of(message, span_.bot);
  if (writer == "you" && !span_.after.empty()) return;
  Strings words;
  collect_words(message, words);
  const std::string text = printable(from_slack(join(words, "\n"), span_.bot), "\n\t");
  Line line{.files = files_of(message), .is_cut = text.size() > max_message_bytes};
  JsonObject shown{{"from", writer}, {"text", shorten(text, max_message_bytes)}};
  if (!line.files.empty()) shown["files"] = line.files;
  line.text = to_text(shown) + "\n";
  bytes_ += line.text.size();
  lines_.push_back(std::move(line));
  for (; bytes_ > max_thread_bytes && lines_.size() > 2; ++dropped_) {
    bytes_ -= lines_[1].text.size();
    lines_.erase(lines_.begin() + 1);
  }
}

std::string Transcript::text() const {
  std::string text;
  for (const Line& line : lines_) text += line.text;
  return text;
}

JsonArray Transcript::files() const {
  JsonArray files;
  for (size_t i = lines_.size(); i-- > 0;)
    files.insert(files.end(), lines_[i].files.begin(), lines_[i].files.end());
  return files;
}

Strings Transcript::omissions() const {
  Strings said;
  if (!trouble_.empty()) said.push_back(trouble_);
  if (dropped_ > 0) {
    said.push_back(fmt::format("Older messages of this thread, past {}, with their files: {}.",
                               format_size(max_thread_bytes), dropped_));
  }
  if (const auto cut = std::ranges::count_if(lines_, &Line::is_cut); cut > 0) {
    said.push_back(fmt::format("The ends of messages that are longer than {}: {}.",
                               format_size(max_message_bytes), cut));
  }
  return said;
}

}  // namespace paddock::triggers
