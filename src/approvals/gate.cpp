#include "approvals/gate.h"

#include "base/crypto.h"
#include "config/daemon_config.h"
#include "contract/events/tools.h"
#include "policy/asks.h"

namespace paddock::approvals {
namespace {

constexpr size_t max_tallies = 10;
constexpr size_t max_counted_tools = 10'000;
constexpr size_t max_recorded_arguments = 300;
// Searching more than this would be felt by the other jails.
constexpr size_t max_judged_in_place = 64 * kib;

policy::Verdict ended() {
  return {false, "withdrawn", "the jail has ended"};
}

policy::Verdict frozen() {
  return {false, "frozen", "the sandbox is frozen"};
}

policy::Verdict denied_by(const policy::ToolDecision& decision) {
  const char* doubt = ", since the call does not spell out its tools and their arguments";
  return {false, "denied",
          printable(fmt::format("the tool rule \"{}\" denies it{}", decision.rule,
                                decision.in_doubt ? doubt : ""))};
}

// What a client of the API writes into a file stays off the timeline, as with an upload. So does a
// line that it may type into a shell, which could be a password.
std::string without_content(const policy::ToolCall& call, bool allowed) {
  if (call.source != "api" || (call.name != "write_file" && call.name != "exec"))
    return call.arguments;
  const auto parsed = parse_json(call.arguments);
  const Json arguments = parsed ? *parsed : Json();
  if (call.name == "write_file") return to_text(JsonObject{{"path", text_of(arguments, "path")}});
  return allowed && flag_of(arguments, "typed") ? R"({"typed":true})" : call.arguments;
}

}  // namespace

struct Gate::Case {
  policy::ToolCall call;
  policy::ToolDecision decision;
  std::string digest;  // of arguments that only the timeline would hold, and that it cuts
  Cancellation withdrawn;
  std::optional<policy::Verdict> verdict;
  Signal decided;
};

class Gate::Handle final : public policy::Hearing {
 public:
  explicit Handle(std::shared_ptr<Case> pending) : case_(std::move(pending)) {}
  Handle(const Handle&) = delete;
  ~Handle() override { case_->withdrawn.cancel(); }

  Task<const policy::Verdict*> wait(Duration timeout) override {
    const std::optional<policy::Verdict>& verdict = case_->verdict;
    if (!verdict) co_await case_->decided.wait(timeout);
    co_return verdict ? &*verdict : nullptr;
  }

 private:
  std::shared_ptr<Case> case_;
};

Gate::Gate(const Facilities& facilities, const Sandbox& sandbox, std::function<void()> overrun)
    : facilities_(facilities),
      asker_{sandbox.id, sandbox.name, sandbox.owner, sandbox.settings.profile_name},
      rules_(sandbox.profile.tools),
      known_tools_(rules_.empty() ? policy::KnownTools()
                                  : policy::with_shipped_tools(sandbox.profile.agent.tools)),
      methods_{{},
               sandbox.profile.integrations.allow,
               sandbox.profile.integrations.ask,
               sandbox.profile.integrations.deny},
      oversight_(sandbox.profile.oversight),
      timeline_(facilities.store, sandbox.id),
      overrun_(std::move(overrun)),
      makes_offers_(sandbox.is_personal() && !sandbox.is_replay()),
      is_replay_(sandbox.is_replay()) {}

std::unique_ptr<policy::Hearing> Gate::submit(policy::ToolCall call) {
  const auto pending = std::make_shared<Case>();
  pending->call = std::move(call);
  facilities_.loop.spawn(hear(shared_from_this(), pending));
  return std::make_unique<Handle>(pending);
}

Task<> Gate::hear(std::shared_ptr<Gate> self, std::shared_ptr<Case> pending) {
  policy::Verdict verdict = co_await self->decide(*pending);
  const Status recorded = co_await self->record(*pending, verdict);
  if (!recorded && verdict.allowed)
    verdict = {false, "unrecorded", printable(recorded.error().message)};
  if (!verdict.allowed && verdict.reason != "withdrawn") {
    const std::string name = printable(shorten(pending->call.name, 100));
    if (self->tallies_.size() < max_tallies || self->tallies_.contains(name))
      ++self->tallies_.try_emplace(name, Tally{verdict.why}).first->second.count;
    self->count_refusal();
  }
  pending->verdict = std::move(verdict);
  pending->decided.notify();
}

Task<policy::Verdict> Gate::decide(Case& pending) {
  const auto judge = [&] {
    if (pending.call.turn == 0 && pending.call.arguments.size() > max_recorded_arguments)
      pending.digest = hex(sha256({pending.call.arguments}));
    return policy::decide_tool(rules_, known_tools_, pending.call);
  };
  if (pending.call.arguments.size() > max_judged_in_place) {
    pending.decision = co_await facilities_.readers.run(judge);
  } else {
    pending.decision = judge();
  }
  // Of a service's globs and the tool rules, the stricter decides.
  if (pending.call.server == policy::services_server && pending.decision.action != "deny") {
    const policy::ToolDecision by_globs = methods_.decide(pending.call.name);
    if (by_globs.action != "allow" || pending.decision.action == "allow")
      pending.decision = {by_globs.action, by_globs.rule, pending.decision.limits, true};
  }
  const policy::ToolDecision& decision = pending.decision;
  if (closed_) co_return ended();
  if (frozen_) co_return frozen();
  if (decision.action == "deny") co_return denied_by(decision);
  // A recorded reply holds only the calls that were let through.
  if (is_replay_ && pending.call.source == "model") co_return policy::Verdict{true};
  if (auto refusal = use_rates(pending)) co_return std::move(*refusal);
  if (decision.action == "allow") co_return policy::Verdict{true};
  co_return co_await ask_once(pending);
}

Task<policy::Verdict> Gate::ask_once(Case& pending) {
  const policy::ToolDecision& decision = pending.decision;
  if (!pending.call.server.empty()) {
    if (auto approval = approved_.take(pending.call, decision.for_one_server, Clock::now()))
      co_return policy::Verdict{.allowed = true, .approval = std::move(*approval)};
  }
  auto question = policy::ask_about(pending.call, decision.rule);
  if (!question) co_return policy::Verdict{false, "too-large", question.error().message};
  policy::Verdict verdict = co_await ask(std::move(*question), pending.withdrawn);
  if (verdict.allowed && pending.call.source == "model")
    approved_.add(decision.shown, verdict.approval, Clock::now());
  co_return verdict;
}

std::optional<policy::Verdict> Gate::use_rates(const Case& pending) {
  const Clock::time_point now = Clock::now();
  if (uses_.size() >= max_counted_tools) {
    std::erase_if(uses_, [&](const auto& entry) {
      return entry.second.empty() || entry.second.back() <= now;
    });
  }
  std::map<std::string, Duration> counts;
  for (const auto& [rule, tool] : pending.decision.limits) {
    const policy::Rate rate = rule.rate.value_or(policy::Rate());
    const std::string key = sha256({rule.text(), "\n", rate.text(), "\n", pending.call.source, "\n",
                                    pending.call.server, "\n", tool});
    if (uses_.size() >= max_counted_tools && !uses_.contains(key))
      return policy::Verdict{false, "rate-limited", "too many different tools have been called"};
    std::deque<Clock::time_point>& uses = uses_[key];
    while (!uses.empty() && uses.front() <= now) uses.pop_front();
    counts[key] = rate.window;
    if (std::ssize(uses) < rate.count) continue;
    const auto wait = std::chrono::ceil<std::chrono::seconds>(uses.front() - now);
    return policy::Verdict{
        false, "rate-limited",
        printable(fmt::format("the limit of {} on \"{}\" is used up; try again in {} s",
                              rate.text(), rule.text(), wait.count()))};
  }
  for (const auto& [key, window] : counts) uses_[key].push_back(now + window);
  return std::nullopt;
}

Task<Status> Gate::record(const Case& pending, const policy::Verdict& verdict) {
  const policy::ToolCall& call = pending.call;
  const auto shown = [](std::string_view value) { return printable(shorten(value, 600)); };
  // A model's call is whole in its turn. Any other that a person has judged is kept whole here.
  const bool whole = call.turn == 0 && !verdict.approval.empty();
  size_t kept = whole ? policy::max_asked_arguments : max_recorded_arguments;
  if (facilities_.config.audit.whole_arguments) kept = SIZE_MAX;
  const std::string arguments = whole ? call.arguments : without_content(call, verdict.allowed);
  const auto kind = verdict.allowed ? events::tool_call : events::tool_refused;
  return timeline_.record(kind({.tool = printable(shorten(call.name, 200)),
                                .source = call.source,
                                .server = shown(call.server),
                                .call = contract::unless_empty(shown(shorten(call.id, 100))),
                                .turn = call.turn == 0 ? std::nullopt : std::optional(call.turn),
                                .arguments = printable(shorten(arguments, kept), "\n\t"),
                                .arguments_sha256 = shown(pending.digest),
                                .rule = shown(pending.decision.rule),
                                .approval = shown(verdict.approval),
                                .reason = shown(verdict.reason),
                                .why = shown(verdict.why)}));
}

Task<policy::Verdict> Gate::ask(policy::Ask question, Cancellation& abandoned) {
  if (closed_) co_return ended();
  policy::Verdict verdict = co_await facilities_.approvals.ask(
      asker_, std::move(question), oversight_.approval_timeout, abandoned);
  if (!verdict.allowed) co_return verdict;
  const Cleanup watching = abandoned.on_cancel([this] { may_go_on_.notify(); });
  while (frozen_ && !closed_ && !abandoned.cancelled()) co_await may_go_on_.wait();
  if (closed_) co_return ended();
  if (frozen_) co_return policy::Verdict{false, "withdrawn", "it was given up during a freeze"};
  co_return verdict;
}

Task<> Gate::offer(std::string rule, Cancellation& abandoned) {
  if (makes_offers_ && !closed_ && !frozen_) co_await offers_.offer(std::move(rule), abandoned);
}

void Gate::count_refusal() {
  if (!oversight_.max_refusals || closed_ || frozen_) return;
  const policy::Rate limit = *oversight_.max_refusals;
  refusals_.push_back(Clock::now());
  while (refusals_.front() + limit.window <= refusals_.back()) refusals_.pop_front();
  if (std::ssize(refusals_) < limit.count) return;
  refusals_.clear();
  overrun_();
}

void Gate::set_frozen(bool frozen) {
  frozen_ = frozen;
  approved_.clear();
  refusals_.clear();
  may_go_on_.notify();
}

void Gate::close() {
  closed_ = true;
  may_go_on_.notify();
  offers_.set_deciding(false);
  facilities_.approvals.withdraw_all(asker_.id);
}

}  // namespace paddock::approvals
