#include "triggers/account.h"

#include <re2/re2.h>

#include "base/units.h"
#include "contract/events/approvals.h"
#include "contract/events/jail.h"
#include "contract/events/model.h"
#include "contract/events/tools.h"
#include "jail/spec.h"

namespace paddock::triggers {
namespace {

constexpr size_t max_answer_bytes = mib;
constexpr size_t max_complaint_bytes = 600;
constexpr size_t shown_calls = 5;
constexpr size_t max_recalled_calls = 40;
constexpr size_t max_recalled_call_bytes = 300;
constexpr size_t max_recalled_answer_bytes = 2000;

// Some agents colour their stderr although it is no terminal. The timeline has it escaped.
std::string without_colours(std::string text) {
  static const RE2 colour(R"(\\x1b\[[0-9;]*m)");
  RE2::GlobalReplace(&text, colour, "");
  return text;
}

void add_output(Account& account, const events::Output& output) {
  if (output.process != jail::main_command) return;
  std::string& complaint = account.complaint;
  if (output.stream != "stdout") {
    complaint += output.text;
    complaint.erase(0, complaint.size() - std::min(complaint.size(), max_complaint_bytes));
  } else if (account.answer.size() < max_answer_bytes) {
    account.answer += output.text;
  }
}

void add_call(Account& account, std::string_view prefix, const events::ToolCall& call) {
  ++account.calls;
  account.recalled_calls.push_back(fmt::format(
      "{}{} {}", prefix, call.tool, shorten(call.arguments.value_or(""), max_recalled_call_bytes)));
  if (account.recalled_calls.size() > max_recalled_calls) account.recalled_calls.pop_front();
  account.latest_calls.push_back(call);
  if (account.latest_calls.size() > shown_calls) account.latest_calls.pop_front();
}

void add_outcome(Account& account, const store::Event& event) {
  const auto note = [&](const std::string& id, std::string_view how, const std::string& by,
                        std::string_view summary) {
    account.outcomes[id] =
        fmt::format("Approval {} was {}{}. {}", id, how, by.empty() ? "" : " by " + by, summary);
  };
  const auto because = [](const std::string& why) {
    return why.empty() ? "" : fmt::format("The reason: {}. ", why);
  };
  if (const auto said = events::approval_granted.in(event))
    note(said->approval, "granted", said->by, said->summary);
  if (const auto said = events::approval_denied.in(event))
    note(said->approval, "denied", said->by, because(said->reason) + said->summary);
  if (const auto said = events::approval_expired.in(event))
    note(said->approval, "not given in time", "", because(said->why));
  if (const auto said = events::approval_withdrawn.in(event))
    note(said->approval, "withdrawn", "", because(said->why));
  if (const auto said = events::approval_forgotten.in(event))
    note(said->approval, "forgotten", said->by, "");
}

}  // namespace

void Account::add(const store::Event& event) {
  // The approvals of a lost jail are withdrawn after its end.
  add_outcome(*this, event);
  if (exit_code) return;
  if (event.kind == events::jail_started.name) has_started = true;
  if (!has_started) return;
  if (const auto ended = events::jail_ended.in(event)) {
    exit_code = ended->exit_code;
    reason = ended->reason;
  }
  if (const auto output = events::output.in(event)) add_output(*this, *output);
  if (event.kind == events::output_omitted.name) answer += "\n[Some output was not recorded.]\n";
  if (const auto call = events::tool_call.in(event)) add_call(*this, "", *call);
  if (const auto call = events::tool_refused.in(event)) add_call(*this, "refused: ", *call);
  if (const auto refusal = events::llm_refused.in(event))
    is_capped = is_capped || refusal->reason == "daily-cap";
  if (event.kind == events::llm_turn.name) is_capped = false;
  troubles.add(event);
}

std::string Account::cause_of_failure() const {
  if (is_capped) return "The daily cap is spent.";
  if (exit_code == 0 && !troubles.belie_success(!trim(answer).empty())) return "";
  const std::string cause = troubles.cause(exit_code.value_or(-1), reason);
  if (!cause.empty()) return "The agent did not finish. " + cause;
  return fmt::format("The agent ended with {} ({}).", exit_code.value_or(-1), reason);
}

std::string Account::failure() const {
  std::string cause = cause_of_failure();
  if (cause.empty() || is_capped) return cause;
  return std::string(
      trim(fmt::format("{}\n{}", cause, printable(without_colours(complaint), "\n"))));
}

std::string Account::progress(const policy::KnownTools& known) const {
  std::string text;
  if (calls > std::ssize(latest_calls))
    text += fmt::format("\n{} earlier tool calls", calls - std::ssize(latest_calls));
  for (const auto& call : latest_calls) text.append("\n").append(words_for(call, known));
  return text;
}

std::string Account::recollection() const {
  std::string text;
  if (calls > 0)
    text = fmt::format("Its last {} of {} tool calls:\n", recalled_calls.size(), calls);
  for (const std::string& call : recalled_calls) text += fmt::format("- {}\n", printable(call));
  const size_t skipped = answer.size() - std::min(answer.size(), max_recalled_answer_bytes);
  if (!trim(answer).empty())
    text += fmt::format("The end of its output: {}\n",
                        to_quoted(printable(answer.substr(skipped), "\n\t")));
  return text;
}

}  // namespace paddock::triggers
