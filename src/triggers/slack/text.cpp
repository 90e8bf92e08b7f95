#include "triggers/slack/text.h"

#include "base/log.h"
#include "triggers/slack/rich_text.h"

namespace paddock::triggers {
namespace {

// Slack takes 4,000 characters in a message, and 3,000 in a section.
constexpr size_t max_page_bytes = 3800;
constexpr size_t max_section_bytes = 2900;
constexpr size_t max_pages = 10;
constexpr size_t max_shown_bytes = 2 * max_pages * max_page_bytes;  // more never fits
constexpr size_t max_sections = 4;

std::string escaped(std::string_view text) {
  std::string safe =
      replace_all(replace_all(replace_all(text, "&", "&amp;"), "<", "&lt;"), ">", "&gt;");
  // Slack is told not to link these. The word joiner is in case a client does.
  for (const char* word : {"here", "channel", "everyone"})
    safe = replace_all(safe, fmt::format("@{}", word), fmt::format("@\u2060{}", word));
  return safe;
}

// Between lines if it can be, and never within a character or an escape.
Strings cut(std::string_view text, size_t most, size_t max_pieces) {
  Strings pieces;
  while (!text.empty() && pieces.size() < max_pieces) {
    size_t end = text.size();
    if (end > most) {
      end = text.rfind('\n', most - 1) + 1;
      if (end < most / 2) end = most;
      while ((static_cast<unsigned char>(text[end]) & 0xc0U) == 0x80) --end;
      if (const size_t start = text.rfind('&', end - 1);
          start != std::string::npos && start + 5 > end)
        end = start;
    }
    pieces.emplace_back(text.substr(0, end));
    text.remove_prefix(end);
  }
  return pieces;
}

// A link that unfurled would have Slack fetch it for the agent.
JsonObject message_of(const std::string& safe) {
  return {{"text", safe},         {"mrkdwn", false},       {"parse", "none"},
          {"link_names", false},  {"unfurl_links", false}, {"unfurl_media", false},
          {"blocks", JsonArray()}};
}

JsonObject plain(const std::string& text) {
  return {{"type", "plain_text"}, {"text", text}, {"emoji", false}};
}

JsonObject button(const char* label, const char* style, const std::string& id) {
  return {{"type", "button"},
          {"text", plain(label)},
          {"style", style},
          {"action_id", lower(label)},
          {"value", id}};
}

// One page too many, if the answer does not fit.
std::vector<RichPage> pages_of(std::string_view markdown) {
  const std::string text = replace_all(trim(markdown), "\r\n", "\n");
  return rich_pages(printable(shorten(text, max_shown_bytes), "\n\t"), max_pages + 1);
}

// It has markup, so it holds only names that cannot be any.
JsonObject asking_block(const contract::Approval& approval, const Asking& asking) {
  const auto name = [](const std::string& text) {
    return fmt::format("`{}`", is_word(text, "-_.:@") ? text : "?");
  };
  std::string who = "the caller " + name(approval.owner);
  if (!asking.trigger.empty()) who = "the trigger " + name(asking.trigger);
  const std::string user = asking.requester.substr(asking.requester.find(':') + 1);
  if (asking.requester.starts_with("slack:") && is_word(user, "")) who = fmt::format("<@{}>", user);
  const std::string text = fmt::format(
      "Requested by {} in the sandbox {}. It is refused unless approved by "
      "<!date^{}^{{date_short}} {{time_secs}}|{}>.",
      who, name(approval.sandbox), asking.deadline / 1000, format_time(asking.deadline));
  // Unless it is verbatim, Slack finds mentions and links in a section by itself.
  const JsonObject words{{"type", "mrkdwn"}, {"text", text}, {"verbatim", true}};
  return {{"type", "section"}, {"text", words}};
}

}  // namespace

JsonObject slack_message(std::string_view text, std::string_view heading) {
  std::string shown = shorten(printable(text, "\n"), max_page_bytes);
  if (shown.empty() && heading.empty()) shown = "-";
  JsonArray parts;
  const JsonObject italic{{"italic", true}};
  if (!heading.empty())
    parts.push_back(JsonObject{{"type", "text"}, {"text", heading}, {"style", italic}});
  if (!shown.empty()) parts.push_back(JsonObject{{"type", "text"}, {"text", shown}});
  JsonArray sections;
  sections.push_back(JsonObject{{"type", "rich_text_section"}, {"elements", std::move(parts)}});
  const std::string source = heading.empty() ? shown : fmt::format("_{}_{}", heading, shown);
  JsonObject message = message_of(cut(escaped(source), max_page_bytes, 1).at(0));
  message["blocks"].as_array().push_back(
      JsonObject{{"type", "rich_text"}, {"elements", std::move(sections)}});
  return message;
}

JsonObject slack_list(std::string_view heading, const Strings& lines) {
  std::string text;
  size_t count = 0;
  for (; count < lines.size() && text.size() + lines[count].size() < max_page_bytes - 100; ++count)
    text.append("\n").append(lines[count]);
  if (count < lines.size()) text += fmt::format("\nAnd {} more.", lines.size() - count);
  return slack_message(text, heading);
}

bool fits_slack(std::string_view markdown) {
  return markdown.size() <= max_shown_bytes && pages_of(markdown).size() <= max_pages;
}

std::vector<JsonObject> slack_pages(std::string_view markdown) {
  std::vector<JsonObject> messages;
  for (RichPage& page : pages_of(markdown)) {
    if (messages.size() == max_pages) {
      const char* notice = "The rest is too long for Slack. The sandbox's timeline has it.";
      messages.back()["blocks"].as_array().push_back(
          JsonObject{{"type", "section"}, {"text", plain(notice)}});
      break;
    }
    // Beside blocks, the text is for notifications and screen readers.
    JsonObject& message = messages.emplace_back(message_of(escaped(page.source)));
    message["blocks"].as_array().push_back(std::move(page.block));
  }
  return messages;
}

JsonObject slack_stoppable(JsonObject message, const std::string& job) {
  JsonArray buttons;
  buttons.push_back(button("Stop", "danger", job));
  message["blocks"].as_array().push_back(
      JsonObject{{"type", "actions"}, {"elements", std::move(buttons)}});
  return message;
}

JsonObject slack_question(const contract::Approval& approval, const Asking& asking) {
  const std::string& id = approval.id;
  const Json details = approval.details;
  std::string shown = approval.summary;
  if (approval.kind == "tool") {
    shown = fmt::format("{} {}\n{}", text_of(details, "tool"), text_of(details, "server"),
                        text_of(details, "arguments"));
  } else if (approval.kind == "request") {
    shown = to_text(details);
  }
  Strings sections = cut(escaped(printable(shown, "\n")), max_section_bytes, max_sections + 1);
  const bool is_whole = sections.size() <= max_sections && !flag_of(details, "body_is_cut");
  sections.resize(std::min(sections.size(), max_sections));
  sections.insert(sections.begin(), fmt::format("Approval {} is needed for:", id));
  if (!is_whole)
    sections.emplace_back(
        "That is only its start. Read it with `paddock approvals`, and grant it there.");
  JsonArray blocks;
  for (const std::string& section : sections)
    blocks.push_back(JsonObject{{"type", "section"}, {"text", plain(section)}});
  blocks.push_back(asking_block(approval, asking));
  JsonArray buttons;
  if (is_whole) buttons.push_back(button("Approve", "primary", id));
  buttons.push_back(button("Deny", "danger", id));
  blocks.push_back(JsonObject{{"type", "actions"}, {"elements", std::move(buttons)}});
  JsonObject message = message_of(fmt::format("Approval {} is needed", id));
  message["blocks"] = std::move(blocks);
  return message;
}

std::string from_slack(std::string text, const std::string& bot) {
  text = replace_all(text, fmt::format("<@{}>", bot), "");
  return std::string(
      trim(replace_all(replace_all(replace_all(text, "&lt;", "<"), "&gt;", ">"), "&amp;", "&")));
}

}  // namespace paddock::triggers
