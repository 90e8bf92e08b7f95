#include "triggers/account.h"

#include "base/units.h"
#include "jail/spec.h"

namespace paddock::triggers {
namespace {

constexpr size_t max_answer_bytes = mib;
constexpr size_t max_complaint_bytes = 600;
constexpr size_t shown_calls = 5;

std::string sentence_for(const store::Event& event) {
  const std::string how = event.kind.substr(event.kind.find('.') + 1);
  const std::string by = text_of(event.payload, "by");
  return fmt::format("Approval {} was {}{}. {}", text_of(event.payload, "approval"),
                     how == "expired" ? "not given in time" : how, by.empty() ? "" : " by " + by,
                     text_of(event.payload, "summary"));
}

}  // namespace

void Account::add(const store::Event& event) {
  const Json& payload = event.payload;
  if (exit_code) return;
  if (event.kind == "jail.started") has_started = true;
  if (!has_started) return;
  if (event.kind == "jail.ended") {
    exit_code = number_of(payload, "exit_code", -1);
    reason = text_of(payload, "reason");
  } else if (event.kind == "output" && number_of(payload, "process") == jail::main_command) {
    const bool is_answer = text_of(payload, "stream") == "stdout";
    if (is_answer && answer.size() < max_answer_bytes) answer += text_of(payload, "text");
    if (!is_answer) complaint += text_of(payload, "text");
    complaint.erase(0, complaint.size() - std::min(complaint.size(), max_complaint_bytes));
  } else if (event.kind == "output.omitted") {
    answer += "\n[Some output was not recorded.]\n";
  } else if (event.kind == "tool.call" || event.kind == "tool.refused") {
    ++calls;
    latest_calls.push_back(fmt::format(
        "{}{} {}", event.kind == "tool.call" ? "" : "refused: ", text_of(payload, "tool"),
        join(split(shorten(text_of(payload, "arguments"), 120), "\n\t`"), " ")));
    if (latest_calls.size() > shown_calls) latest_calls.pop_front();
  } else if (event.kind.starts_with("approval.") && event.kind != "approval.requested") {
    outcomes[text_of(payload, "approval")] = sentence_for(event);
  }
}

std::string Account::failure() const {
  if (exit_code == 0) return "";
  return std::string(trim(fmt::format("The agent ended with {} ({}). {}", exit_code.value_or(-1),
                                      reason, printable(complaint, "\n"))));
}

std::string Account::progress() const {
  std::string text;
  if (calls > std::ssize(latest_calls))
    text += fmt::format("\n{} earlier tool calls", calls - std::ssize(latest_calls));
  for (const std::string& call : latest_calls) text += fmt::format("\n`{}`", call);
  return text;
}

}  // namespace paddock::triggers
