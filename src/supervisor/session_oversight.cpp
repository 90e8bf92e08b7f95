// How a session shows what waits for a person, and is frozen.

#include "base/log.h"
#include "supervisor/gate.h"
#include "supervisor/session.h"

namespace paddock::supervisor {

void Session::oversee() {
  watching_approvals_ = services_.approvals.watch(sandbox_.record.id, [this] { show_attention(); });
  if (facts_.frozen.empty()) return;
  held_ = true;
  gate_->set_frozen(true);
  set_frozen(true);
  show_attention();
}

void Session::show_attention() {
  JsonArray waiting;
  for (const Approval* approval : services_.approvals.open()) {
    if (approval->asker.id != sandbox_.record.id) continue;
    waiting.push_back(JsonObject{{"id", approval->id}, {"summary", approval->question.summary}});
  }
  attention_ =
      to_text(JsonObject{{"sandbox", sandbox_.record.name},
                         {"approvals", std::move(waiting)},
                         {"frozen", facts_.frozen.empty() ? Json() : Json(facts_.frozen)}});
  for (const auto& [id, each] : processes_) each->set_attention(attention_);
}

void Session::on_too_many_refusals() {
  const policy::Oversight& rules = sandbox_.profile.oversight;
  const std::string limit = rules.max_refusals.value_or(policy::Rate()).text();
  // Nothing more gets out while the jail is being stopped or frozen.
  gate_->set_frozen(true);
  if (rules.on_refusals == "freeze") {
    add_watcher(freeze_quietly(fmt::format("refusals.limit ({}) was reached", limit)));
    return;
  }
  report(fmt::format("refusals.limit ({}) was reached: the jail was ended", limit), "limit.hit",
         {{"limit", "refusals"}, {"value", limit}});
  stop("refusals", 0ms);
}

Task<> Session::freeze_quietly(std::string why) {
  const Status frozen = co_await freeze(std::move(why));
  if (!frozen) log_line(frozen.error().within(sandbox_.record.name).message);
}

Task<Status> Session::freeze(std::string why) {
  while (thaws_ > 0) co_await sleep_for(5ms);
  if (held_ || ending_.cancelled()) co_return done;
  held_ = true;
  facts_.frozen = why;
  gate_->set_frozen(true);
  set_frozen(true);
  show_attention();
  const Json facts = facts_.encode();
  const Json event = JsonObject{{"why", why}};
  const std::string kind = "jail.frozen";
  co_return co_await services_.store.call(store::change_jail, sandbox_.record.id, facts, kind,
                                          event);
}

Task<Status> Session::thaw(std::string by) {
  if (!held_) co_return done;
  ++thaws_;
  const Cleanup over([this] { --thaws_; });
  JailFacts thawed = facts_;
  thawed.frozen.clear();
  const Json facts = thawed.encode();
  const Json event = JsonObject{{"by", by}};
  const std::string kind = "jail.thawed";
  CO_TRY(co_await services_.store.call(store::change_jail, sandbox_.record.id, facts, kind, event));
  if (!std::exchange(held_, false)) co_return done;
  facts_.frozen.clear();
  gate_->set_frozen(false);
  set_frozen(false);
  show_attention();
  co_return done;
}

}  // namespace paddock::supervisor
