#include "cli/approval_text.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/render.h"

namespace paddock::cli {
namespace {

std::string extent_of(const std::string& scope, const std::string& sandbox) {
  return scope == "sandbox" ? "for " + sandbox : scope;
}

struct ApprovalsOptions {
  std::string name;
  std::string forget;
  bool json = false;
  bool remembered = false;
};

Outcome list_remembered(Client& client, const ApprovalsOptions& options) {
  CO_ASSIGN(const auto listing, co_await client.call(routes::list_answers()));
  for (const contract::RememberedAnswer& answer : listing.answers) {
    const std::string sandbox = answer.sandbox.value_or("");
    if (!options.name.empty() && !sandbox.empty() && sandbox != options.name) continue;
    const std::string covers =
        answer.covers.empty() ? answer.summary : replace_all(answer.covers, "\n", " | ");
    const std::string line = fmt::format(
        "{}  {} {} by {}: {}  (fingerprint {})", answer.id, answer.allowed ? "allowed" : "denied",
        extent_of(answer.scope, sandbox), answer.by, covers, answer.fingerprint);
    print(options.json ? render_json(answer) : printable(line) + "\n");
  }
  co_return 0;
}

struct AnswerOptions {
  bool allows = false;
  std::string id;
  std::string reason;
  bool for_sandbox = false;
  bool always = false;
};

Outcome answer(Client& client, const AnswerOptions& options) {
  std::string scope = options.for_sandbox ? "sandbox" : "once";
  if (options.always) scope = "always";
  const contract::Answer given{.scope = scope, .reason = options.reason, .via = "cli"};
  const auto& route = options.allows ? routes::approve : routes::deny;
  CO_ASSIGN(const auto reply, co_await client.call(route(lower(trim(options.id)), given)));
  say(fmt::format("{} {}: {}", reply.allowed ? "allowed" : "denied",
                  extent_of(reply.scope, reply.sandbox), reply.summary));
  if (!reply.note.empty()) say(reply.note);
  co_return 0;
}

Outcome show_approvals(Client& client, const ApprovalsOptions& options) {
  if (!options.forget.empty()) {
    CO_TRY(co_await client.call(routes::forget_answer(lower(trim(options.forget)))));
    co_return 0;
  }
  if (options.remembered) co_return co_await list_remembered(client, options);
  const contract::ApprovalsQuery query{options.name};
  CO_ASSIGN(const auto listing, co_await client.call(routes::list_approvals(query)));
  const auto& approvals = listing.approvals;
  // A mistyped name must not look like an empty inbox.
  if (approvals.empty() && !options.name.empty())
    CO_TRY(co_await client.call(routes::get_sandbox(options.name)));
  for (const contract::Approval& approval : approvals)
    print(options.json ? render_json(approval) : render_approval(approval) + "\n");
  if (!options.json) {
    say(approvals.empty()
            ? "nothing is waiting"
            : "answer with `paddock approve ID [--sandbox | --always]` or `paddock deny ID`");
  }
  co_return 0;
}

Command answer_command(std::string_view verb, std::string_view summary,
                       const std::shared_ptr<AnswerOptions>& options) {
  options->allows = verb == "approve";
  return {.name = verb,
          .summary = summary,
          .parameters = {Parameter{"id", &options->id, "The approval"}.required(),
                         Parameter{"--sandbox", &options->for_sandbox,
                                   "Also its repeats in this sandbox"},
                         Parameter{"--always", &options->always, "Also its repeats in any sandbox"}
                             .excludes("--sandbox")},
          .action = with_daemon(answer, options)};
}

}  // namespace

Command approvals_command() {
  const auto options = std::make_shared<ApprovalsOptions>();
  return {.name = "approvals",
          .summary = "Show what waits for a person",
          .detail = "At an attached terminal, Ctrl-] does too.",
          .parameters = {optional_sandbox_argument(&options->name, "The sandbox (default: all)"),
                         json_flag(&options->json),
                         Parameter{"--remembered", &options->remembered,
                                   "List the answers that still count"},
                         Parameter{"--forget", &options->forget, "Drop a remembered answer"}.takes(
                             "ID")},
          .action = with_daemon(show_approvals, options)};
}

Command approve_command() {
  return answer_command("approve", "Let what waits go ahead", std::make_shared<AnswerOptions>());
}

Command deny_command() {
  const auto options = std::make_shared<AnswerOptions>();
  Command command = answer_command("deny", "Refuse what waits", options);
  command.parameters.insert(command.parameters.begin(),
                            Parameter{"--reason", &options->reason, "Tell the agent why"});
  return command;
}

}  // namespace paddock::cli
