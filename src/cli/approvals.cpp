#include "cli/approval_text.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/render.h"

namespace paddock::cli {
namespace {

std::string extent_of(const Json& answer) {
  const std::string scope = text_of(answer, "scope");
  return scope == "sandbox" ? "for " + text_of(answer, "sandbox") : scope;
}

std::string segment(const std::string& id) {
  return percent_encode(trim(id).empty() ? " " : lower(trim(id)));
}

struct ApprovalsOptions {
  std::string name;
  std::string forget;
  bool json = false;
  bool remembered = false;
};

Outcome list_remembered(Client& client, const ApprovalsOptions& options) {
  CO_ASSIGN(const Json listing, co_await client.get("/v1/answers"));
  for (const Json& answer : array_of(listing, "answers")) {
    const std::string sandbox = text_of(answer, "sandbox");
    if (!options.name.empty() && !sandbox.empty() && sandbox != options.name) continue;
    const std::string line =
        fmt::format("{}  {} {} by {}: {}", text_of(answer, "id"),
                    flag_of(answer, "allowed") ? "allowed" : "denied", extent_of(answer),
                    text_of(answer, "by"), text_of(answer, "summary"));
    print(options.json ? render_json(answer) : printable(line) + "\n");
  }
  co_return 0;
}

struct AnswerOptions {
  std::string verb;
  std::string id;
  std::string reason;
  bool for_sandbox = false;
  bool always = false;
};

Outcome answer(Client& client, const AnswerOptions& options) {
  std::string scope = options.for_sandbox ? "sandbox" : "once";
  if (options.always) scope = "always";
  const Json body = JsonObject{{"scope", scope}, {"reason", options.reason}, {"via", "cli"}};
  const std::string target = fmt::format("/v1/approvals/{}/{}", segment(options.id), options.verb);
  CO_ASSIGN(const Json reply, co_await client.post(target, body));
  say(fmt::format("{} {}: {}", flag_of(reply, "allowed") ? "allowed" : "denied", extent_of(reply),
                  text_of(reply, "summary")));
  co_return 0;
}

Outcome show_approvals(Client& client, const ApprovalsOptions& options) {
  if (!options.forget.empty()) {
    CO_TRY(co_await client.call("DELETE", "/v1/answers/" + segment(options.forget), ""));
    co_return 0;
  }
  if (options.remembered) co_return co_await list_remembered(client, options);
  CO_ASSIGN(const Json listing,
            co_await client.get("/v1/approvals?sandbox=" + percent_encode(options.name)));
  const JsonArray& approvals = array_of(listing, "approvals");
  // A mistyped name must not look like an empty inbox.
  if (approvals.empty() && !options.name.empty())
    CO_TRY(co_await client.get(sandbox_path(options.name)));
  for (const Json& approval : approvals)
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
  options->verb = verb;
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
