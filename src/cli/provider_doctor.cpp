#include "cli/provider_doctor.h"

#include <set>

#include "base/files.h"
#include "cli/batch.h"
#include "cli/provider_probe.h"
#include "cli/run.h"
#include "policy/decision.h"
#include "policy/presets.h"
#include "policy/url.h"

namespace paddock::cli {
namespace {

constexpr double budget_of_a_check = 0.5;

using Layers = std::vector<policy::Layer>;

policy::Layer layer_for_probing(const std::string& program) {
  return {"doctor", fmt::format("files.read = [{}]\nllm.max_turns = {}\nllm.max_cost_usd = {}\n"
                                "tools = [{{name = '*', action = 'deny'}}]\n",
                                to_quoted(program), calls_of_a_probe, budget_of_a_check)};
}

std::vector<Json> lines_printed(const BatchResult& result) {
  std::vector<Json> lines;
  for (const std::string& line : split(result.output, "\n")) {
    if (auto value = parse_json(line); value && value->is_object())
      lines.push_back(std::move(*value));
  }
  return lines;
}

class ProviderDoctor {
 public:
  ProviderDoctor(Client& client, const StateFolder& state, const ProviderOptions& options,
                 std::string project, std::string self, Finding report)
      : client_(client),
        state_(state),
        options_(options),
        project_(std::move(project)),
        self_(std::move(self)),
        report_(std::move(report)) {}

  Outcome examine() {
    if (!options_.profile.named.empty()) CO_TRY(co_await examine_for(""));
    StringMap failures;
    // Profiles that select no provider by themselves may add to an agent's preset.
    if (tried_.empty()) {
      for (const auto& [name, agent] : policy::preset_agents()) {
        const Status examined = co_await examine_for(agent.run.front());
        if (!examined) failures[name] = examined.error().message;
        if (!tried_.empty() && !options_.profile.named.empty()) break;
      }
    }
    // A provider that -p names need not serve every agent.
    for (const auto& [name, why] : failures) {
      if (tried_.empty() || options_.profile.named.empty()) note(name, false, why, "");
    }
    if (tried_.empty() && is_well_) {
      note("provider", false, "no key for a provider was found, so nothing was sent",
           "set the key as you do for your agent, or name the provider's preset with -p");
    }
    co_return is_well_ ? 0 : 1;
  }

 private:
  void note(std::string_view name, bool ok, std::string_view detail, std::string_view fix) {
    is_well_ = is_well_ && ok;
    report_(name, ok, detail, fix);
  }

  // With the profile that `paddock run` would give this program.
  Task<Status> examine_for(std::string program) {
    CO_ASSIGN(Assembled assembled, assemble_profile(options_.profile, program, project_, state_));
    Layers& layers = assembled.layers;
    layers.push_back(layer_for_probing(self_));
    CO_ASSIGN(const policy::Profile profile, policy::combine(layers));
    policy::ProviderChecks checks = policy::provider_checks(layers);
    for (auto& [name, check] : checks) {
      if (!options_.model.empty()) check.model = options_.model;
    }
    CO_ASSIGN(const BatchResult listed, co_await in_a_jail(layers, probe_orders(checks, false)));
    for (const Json& target : lines_printed(listed)) {
      CO_ASSIGN(const policy::Url url, policy::Url::parse(text_of(target, "url")));
      const std::string name = text_of(target, "name");
      const bool is_reached = policy::decide_connection(profile, url.endpoint).allowed ||
                              profile.network.forward.contains(url.endpoint.port);
      if (!is_reached || !policy::is_model_host(profile, url.endpoint)) continue;
      if (!tried_.insert(url.endpoint.host).second) continue;
      note(name, true,
           fmt::format("{} small calls to {} at {}: a few cents, under a budget of ${:.2f}",
                       calls_of_a_probe, text_of(target, "model"), url.endpoint.host,
                       budget_of_a_check),
           "");
      const policy::ProviderChecks one{{name, checks[name]}};
      const auto result = co_await in_a_jail(layers, probe_orders(one, true));
      if (result) {
        report_steps(*result);
      } else {
        note("call", false, result.error().message, "");
      }
    }
    co_return done;
  }

  void report_steps(const BatchResult& result) {
    for (const Json& step : lines_printed(result)) {
      const std::string name = text_of(step, "name");
      note(name, step.at("ok") == true, text_of(step, "detail"),
           name == "history" ? "please report this: an agent would fail after a denied call"
                             : "check the key, or name another model with --model");
    }
    const std::optional<double>& cost = result.exit.cost_usd;
    if (result.exit.turns.value_or(0) == 0) return;
    note("cost", true, cost ? fmt::format("${:.4f}", *cost) : "the model has no price", "");
  }

  // The sandbox goes with its jail, even if this command is killed.
  Task<Result<BatchResult>> in_a_jail(const Layers& layers, std::string orders) {
    CO_TRY(gather_secrets(layers, true));
    contract::Creation request{{.project = project_}};
    request.home = home_folder();
    request.profile = layers;
    request.remove_on_exit = true;
    CO_ASSIGN(const auto sandbox, co_await client_.call(routes::create_sandbox(request)));
    auto result = co_await run_probe(sandbox, std::move(orders));
    const contract::Removal by_force{.force = true};
    ignore(co_await client_.call(routes::remove_sandbox(sandbox.id, by_force)));
    if (result && result->exit.exit_code != 0)
      co_return fail("the client in the jail failed: {}", trim(result->output));
    co_return result;
  }

  Task<Result<BatchResult>> run_probe(const contract::SandboxWithProfile& sandbox,
                                      std::string orders) {
    const Strings command{self_, "doctor", std::string(probe_flag), std::move(orders)};
    CO_ASSIGN(contract::Start start, start_request_for(sandbox, command));
    start.terminal.reset();
    start.folder.clear();
    co_return co_await run_batch(client_, sandbox.id, start, Fd());
  }

  Client& client_;
  const StateFolder& state_;
  const ProviderOptions& options_;
  std::string project_;
  std::string self_;
  Finding report_;
  std::set<std::string> tried_;
  bool is_well_ = true;
};

}  // namespace

Outcome examine_providers(Client& client, const ProviderOptions& options, std::string project,
                          Finding report) {
  const std::optional<StateFolder>& state = client.state();
  if (!state) {
    co_return fail("a service runs only its granted profiles; unset {} to try a key of your own",
                   service_variable());
  }
  CO_ASSIGN(std::string self, real_path("/proc/self/exe"));
  ProviderDoctor doctor(client, *state, options, std::move(project), std::move(self),
                        std::move(report));
  co_return co_await doctor.examine();
}

}  // namespace paddock::cli
