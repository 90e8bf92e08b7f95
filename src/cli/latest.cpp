#include "cli/latest.h"

#include <unistd.h>

#include "base/files.h"
#include "cli/output.h"

namespace paddock::cli {

Task<Result<std::string>> latest_here(Client& client, Prefer prefer) {
  CO_ASSIGN(const std::string here, real_path("."));
  CO_ASSIGN(const auto listing, co_await client.call(routes::list_sandboxes()));
  const auto rank = [&](const contract::Sandbox& sandbox) {
    return std::pair(sandbox.project.size(),
                     prefer == Prefer::Running && sandbox.state == "running");
  };
  // The listing has the last one used at its end.
  const contract::Sandbox* best = nullptr;
  for (const contract::Sandbox& sandbox : listing.sandboxes) {
    if (sandbox.project.empty() || !is_within(here, sandbox.project) || sandbox.serves) continue;
    if (best == nullptr || rank(sandbox) >= rank(*best)) best = &sandbox;
  }
  if (best == nullptr)
    co_return fail("no sandbox has run in this folder; `paddock ls` lists them all");
  if (isatty(STDERR_FILENO) != 0) say(fmt::format("in the sandbox {}", best->name));
  co_return best->name;
}

Outcome work_in_sandbox(Client& client, std::string& name, const NameRules& rules,
                        std::function<Outcome()> work) {
  const bool is_complete = rules.takes_one && !rules.operands->empty();
  if (rules.is_operand && !name.empty() && !is_complete && rules.is_operand(name)) {
    CO_ASSIGN(const auto listing, co_await client.call(routes::list_sandboxes()));
    const auto is_meant = [&](const auto& sandbox) {
      return sandbox.name == name || sandbox.id == name;
    };
    if (std::ranges::none_of(listing.sandboxes, is_meant))
      rules.operands->insert(rules.operands->begin(), std::exchange(name, ""));
  }
  if (!rules.required.empty() && rules.operands->empty())
    co_return fail(Fault::Invalid, "{} is required", rules.required);
  if (rules.takes_one && rules.operands->size() > 1)
    co_return fail(Fault::Invalid, "give one {}, not {}", rules.required, rules.operands->size());
  if (name.empty()) {
    CO_ASSIGN(name, co_await latest_here(client, rules.prefer));
  }
  co_return co_await work();
}

bool is_path_operand(const std::string& word) {
  return exists(word) || !is_word(word, "-_");
}

}  // namespace paddock::cli
