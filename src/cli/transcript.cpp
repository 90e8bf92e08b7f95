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

std::int64_t tokens_in(const contract::Tokens& usage) {
  return usage.input_tokens + usage.cache_read_tokens + usage.cache_write_tokens;
}

std::optional<contract::Unpriced> unpriced_in(const contract::Turn& turn) {
  if (turn.priced || !turn.cost_usd) return std::nullopt;
  return contract::Unpriced{{turn.model}, *turn.cost_usd};
}

std::string describe_cost(double dollars, const std::optional<contract::Unpriced>& unpriced,
                          bool estimated) {
  const std::string cost = render_cost(dollars, unpriced);
  return estimated && cost.starts_with('$') ? "about " + cost : cost;
}

bool is_call(const contract::Part& part) {
  return part.kind == "tool_call";
}

}  // namespace

Transcript::Transcript(Style style, const std::vector<contract::Thread>& threads) : style_(style) {
  for (const contract::Thread& thread : threads) threads_[thread.thread] = thread;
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
  const std::string agent = found->second.agent.value_or("");
  return fmt::format("thread {}: {}{}{}", number, printable(found->second.kind),
                     agent.empty() ? "" : " ", quoted(agent));
}

std::optional<contract::Unpriced> Transcript::with_names_quoted(
    std::optional<contract::Unpriced> unpriced) const {
  if (unpriced && style_ == Style::Markdown) {
    for (std::string& model : unpriced->models) model = quoted(model);
  }
  return unpriced;
}

std::string Transcript::opening(const std::string& sandbox) const {
  const bool markdown = style_ == Style::Markdown;
  std::string text = markdown ? fmt::format("# History of {}\n\n", quoted(sandbox)) : "";
  if (threads_.size() < 2) return text;
  for (const auto& [number, thread] : threads_) {
    text += fmt::format("{}{}, {} from turn {}, {}, {}\n", markdown ? "- " : "",
                        describe_thread(number), counted(thread.turns, "turn"), thread.first_turn,
                        quoted(thread.model),
                        render_cost(thread.cost_usd, with_names_quoted(thread.unpriced)));
  }
  return text + "\n";
}

std::string Transcript::heading(const contract::Turn& turn) {
  const std::int64_t number = turn.turn;
  const std::int64_t parent = turn.parent.value_or(0);
  const std::int64_t thread = turn.thread;
  Strings facts{quoted(turn.model)};
  if (turn.conversation) facts.push_back("conversation " + quoted(*turn.conversation));
  if (threads_.size() > 1) facts.push_back(describe_thread(thread));
  if (parent != std::exchange(latest_[thread], number)) {
    facts.push_back(fmt::format("after turn {}", parent));
  }
  const contract::Tokens& usage = turn.usage;
  facts.push_back(fmt::format("{} tokens in, {} out", tokens_in(usage), usage.output_tokens));
  if (turn.cost_usd) {
    facts.push_back(
        describe_cost(*turn.cost_usd, with_names_quoted(unpriced_in(turn)), turn.estimated));
  }
  return fmt::format("Turn {} ({})", number, join(facts, ", "));
}

// `nth_call` tells apart the calls of a turn that has several, and is otherwise 0.
std::string Transcript::label(const contract::Part& part, size_t nth_call) {
  const std::string& kind = part.kind;
  const std::string id = part.id.value_or("");
  if (kind == "tool_call") {
    std::string name = quoted(part.name.value_or(""));
    if (nth_call > 0) name += fmt::format(" #{}", nth_call);
    if (!id.empty()) calls_[id] = name;
    return fmt::format("{}tool call {}", part.hosted.value_or(false) ? "hosted " : "", name);
  }
  if (kind == "tool_result") {
    const auto call = calls_.find(id);
    return call == calls_.end() ? "tool result" : call->second + " tool result";
  }
  std::string role = part.role;
  if (!contains(Strings{"user", "assistant", "system", "tool"}, role)) role = quoted(role);
  if (kind == "text") return role;
  return fmt::format("{} ({})", role, kind == "thinking" ? "thinking" : "other");
}

std::string Transcript::block(const std::string& label, const contract::Part& part) const {
  std::string body = part.text;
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

std::string Transcript::add(const contract::Turn& turn) {
  ++total_.turns;
  total_.tokens_in += tokens_in(turn.usage);
  total_.tokens_out += turn.usage.output_tokens;
  if (turn.cost_usd) {
    total_.dollars += *turn.cost_usd;
    if (const auto unpriced = unpriced_in(turn)) add_unpriced(total_.unpriced, *unpriced);
    total_.estimated = total_.estimated || turn.estimated;
  }

  const bool markdown = style_ == Style::Markdown;
  std::string text = markdown ? fmt::format("## {}\n\n", heading(turn)) : heading(turn) + "\n";
  const auto& parts = turn.transcript;
  const bool several = std::count_if(parts.begin(), parts.end(), is_call) > 1;
  size_t calls = 0;
  for (const contract::Part& part : parts) {
    if (several && is_call(part)) ++calls;
    text += block(label(part, calls), part);
  }
  const contract::Delivered delivered = turn.delivered.value_or(contract::Delivered());
  for (const contract::Part& part : delivered.transcript) {
    if (is_call(part)) {
      text +=
          block(fmt::format("the agent got tool call {}", quoted(part.name.value_or(""))), part);
    } else if (part.kind == "text") {
      text += block("the agent got", part);
    }
  }
  return markdown ? text : text + "\n";
}

std::string Transcript::closing() const {
  return fmt::format(
      "{}Total: {}, {} tokens in, {} out, {}\n", style_ == Style::Markdown ? "---\n\n" : "",
      counted(total_.turns, "turn"), total_.tokens_in, total_.tokens_out,
      describe_cost(total_.dollars, with_names_quoted(total_.unpriced), total_.estimated));
}

}  // namespace paddock::cli
