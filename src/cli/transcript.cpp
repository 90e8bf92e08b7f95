#include "cli/transcript.h"

#include <algorithm>
#include <utility>

#include "cli/render.h"

namespace paddock::cli {
namespace {

constexpr size_t short_part_bytes = 2000;
constexpr size_t name_bytes = 80;

// A run of backticks that nothing in the text can close.
std::string fence_for(std::string_view text, size_t least) {
  size_t run = 0;
  for (const char c : text) {
    run = c == '`' ? run + 1 : 0;
    least = std::max(least, run + 1);
  }
  std::string fence(least, '`');
  return fence;
}

std::int64_t tokens_in(const Json& usage) {
  return number_of(usage, "input_tokens") + number_of(usage, "cache_read_tokens") +
         number_of(usage, "cache_write_tokens");
}

std::string describe_cost(double dollars, bool priced, bool estimated) {
  return fmt::format("{}{}{}", estimated ? "about " : "", render_dollars(dollars),
                     priced ? "" : " at the fallback price");
}

bool is_call(const Json& part) {
  return text_of(part, "kind") == "tool_call";
}

}  // namespace

Transcript::Transcript(Style style, const JsonArray& threads) : style_(style) {
  for (const Json& thread : threads) threads_[number_of(thread, "thread")] = thread;
}

// A name that the agent chose. In Markdown only a code span keeps it from becoming a link or a tag.
std::string Transcript::quoted(std::string_view name) const {
  std::string shown = printable(shorten(name, name_bytes));
  if (style_ != Style::Markdown || shown.empty()) return shown;
  return fmt::format("{0}{1}{2}{1}{0}", fence_for(shown, 1), contains(shown, "`") ? " " : "",
                     shown);
}

std::string Transcript::describe_thread(std::int64_t number) const {
  const auto found = threads_.find(number);
  if (found == threads_.end()) return fmt::format("thread {}", number);
  const std::string agent = text_of(found->second, "agent");
  return fmt::format("thread {}: {}{}{}", number, printable(text_of(found->second, "kind")),
                     agent.empty() ? "" : " ", quoted(agent));
}

std::string Transcript::opening(const std::string& sandbox) const {
  const bool markdown = style_ == Style::Markdown;
  std::string text = markdown ? fmt::format("# History of {}\n\n", quoted(sandbox)) : "";
  if (threads_.size() < 2) return text;
  for (const auto& [number, thread] : threads_) {
    text += fmt::format("{}{}, {} from turn {}, {}, {}\n", markdown ? "- " : "",
                        describe_thread(number), counted(number_of(thread, "turns"), "turn"),
                        number_of(thread, "first_turn"), quoted(text_of(thread, "model")),
                        render_dollars(real_of(thread, "cost_usd")));
  }
  return text + "\n";
}

std::string Transcript::heading(const Json& turn) {
  const std::int64_t number = number_of(turn, "turn");
  const std::int64_t parent = number_of(turn, "parent");
  const std::int64_t thread = number_of(turn, "thread");
  Strings facts{quoted(text_of(turn, "model"))};
  if (const std::string name = text_of(turn, "conversation"); !name.empty()) {
    facts.push_back("conversation " + quoted(name));
  }
  if (threads_.size() > 1) facts.push_back(describe_thread(thread));
  if (parent != std::exchange(latest_[thread], number)) {
    facts.push_back(fmt::format("after turn {}", parent));
  }
  const Json& usage = member(turn, "usage");
  facts.push_back(
      fmt::format("{} tokens in, {} out", tokens_in(usage), number_of(usage, "output_tokens")));
  if (member(turn, "cost_usd").is_number()) {
    facts.push_back(describe_cost(real_of(turn, "cost_usd"), flag_of(turn, "priced"),
                                  flag_of(turn, "estimated")));
  }
  return fmt::format("Turn {} ({})", number, join(facts, ", "));
}

// `nth_call` tells apart the calls of a turn that has several, and is otherwise 0.
std::string Transcript::label(const Json& part, size_t nth_call) {
  const std::string kind = text_of(part, "kind");
  const std::string id = text_of(part, "id");
  if (kind == "tool_call") {
    std::string name = quoted(text_of(part, "name"));
    if (nth_call > 0) name += fmt::format(" #{}", nth_call);
    if (!id.empty()) calls_[id] = name;
    return fmt::format("{}tool call {}", flag_of(part, "hosted") ? "hosted " : "", name);
  }
  if (kind == "tool_result") {
    const auto call = calls_.find(id);
    return call == calls_.end() ? "tool result" : call->second + " tool result";
  }
  std::string role = text_of(part, "role");
  if (!contains(Strings{"user", "assistant", "system", "tool"}, role)) role = quoted(role);
  if (kind == "text") return role;
  return fmt::format("{} ({})", role, kind == "thinking" ? "thinking" : "other");
}

std::string Transcript::block(const std::string& label, const Json& part) const {
  std::string body = text_of(part, "text");
  if (style_ == Style::Markdown) {
    body = printable(body, "\n\t");
    return fmt::format("{0}:\n\n{1}text\n{2}{3}{1}\n\n", label, fence_for(body, 3), body,
                       body.ends_with('\n') ? "" : "\n");
  }
  body = std::string(trim(body));
  if (style_ == Style::Brief && label != "assistant" && body.size() > short_part_bytes) {
    body = fmt::format("{} [{} bytes; --full shows all]", shorten(body, short_part_bytes),
                       body.size());
  }
  // Every line of a part is indented further than any label, so none can pass for one.
  return fmt::format("  {}: {}\n", label, replace_all(printable(body, "\n\t"), "\n", "\n      "));
}

std::string Transcript::add(const Json& turn) {
  ++total_.turns;
  total_.tokens_in += tokens_in(member(turn, "usage"));
  total_.tokens_out += number_of(member(turn, "usage"), "output_tokens");
  if (member(turn, "cost_usd").is_number()) {
    total_.dollars += real_of(turn, "cost_usd");
    total_.priced = total_.priced && flag_of(turn, "priced");
    total_.estimated = total_.estimated || flag_of(turn, "estimated");
  }

  const bool markdown = style_ == Style::Markdown;
  std::string text = markdown ? fmt::format("## {}\n\n", heading(turn)) : heading(turn) + "\n";
  const JsonArray& parts = array_of(turn, "transcript");
  const bool several = std::count_if(parts.begin(), parts.end(), is_call) > 1;
  size_t calls = 0;
  for (const Json& part : parts) {
    if (several && is_call(part)) ++calls;
    text += block(label(part, calls), part);
  }
  for (const Json& part : array_of(member(turn, "delivered"), "transcript")) {
    if (is_call(part)) {
      text += block(fmt::format("the agent got tool call {}", quoted(text_of(part, "name"))), part);
    } else if (text_of(part, "kind") == "text") {
      text += block("the agent got", part);
    }
  }
  return markdown ? text : text + "\n";
}

std::string Transcript::closing() const {
  return fmt::format("{}Total: {}, {} tokens in, {} out, {}{}\n",
                     style_ == Style::Markdown ? "---\n\n" : "", counted(total_.turns, "turn"),
                     total_.tokens_in, total_.tokens_out,
                     describe_cost(total_.dollars, true, total_.estimated),
                     total_.priced ? "" : ", with turns at the fallback price");
}

}  // namespace paddock::cli
