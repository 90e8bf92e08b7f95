#include "cli/approval_text.h"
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

Outcome list_remembered(Client& client, const Options& options) {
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

Outcome answer(Client& client, const Options& options, std::string verb) {
  std::string scope = options.for_sandbox ? "sandbox" : "once";
  if (options.always) scope = "always";
  const Json body = JsonObject{{"scope", scope}, {"reason", options.reason}, {"via", "cli"}};
  const std::string target = fmt::format("/v1/approvals/{}/{}", segment(options.id), verb);
  CO_ASSIGN(const Json reply, co_await client.post(target, body));
  say(fmt::format("{} {}: {}", flag_of(reply, "allowed") ? "allowed" : "denied", extent_of(reply),
                  text_of(reply, "summary")));
  co_return 0;
}

}  // namespace

Outcome approvals_command(Client& client, const Options& options) {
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

Outcome approve_command(Client& client, const Options& options) {
  return answer(client, options, "approve");
}

Outcome deny_command(Client& client, const Options& options) {
  return answer(client, options, "deny");
}

}  // namespace paddock::cli
