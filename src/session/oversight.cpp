#include "session/oversight.h"

#include "approvals/gate.h"
#include "contract/events/jail.h"

namespace paddock::session {

Oversight::Oversight(approvals::Approvals& approvals, StoredSandbox& stored, approvals::Gate& gate,
                     Freezer& freezer, Commands& commands)
    : approvals_(approvals),
      stored_(stored),
      gate_(gate),
      freezer_(freezer),
      commands_(commands),
      watching_(approvals.watch(stored.record().id, [this] { show(); })),
      offering_(gate.offers().show_with([this] { return commands_.is_at_a_terminal(); },
                                        [this] { show(); })) {
  if (const std::string& why = stored.record().jail.frozen; !why.empty()) take_hold(why);
}

Status Oversight::check_not_frozen() const {
  if (!is_frozen()) return done;
  return fail(Fault::Conflict, "{0} is frozen; `paddock thaw {0}` lets it go on",
              stored_.record().name);
}

Task<Status> Oversight::freeze(std::string why) {
  const Cleanup turn = co_await turn_.lock();
  if ((is_frozen() && why_ != pause) || why_ == why || has_let_go_) co_return done;
  take_hold(why);
  const store::Change change{events::jail_frozen({.why = why})};
  const auto edit = [&](Record& record) { record.jail.frozen = why; };
  const Status stored = co_await stored_.change(change, edit);
  co_await freezer_.wait_until_still();
  co_return stored;
}

Task<Status> Oversight::resume(std::string by) {
  const Cleanup turn = co_await turn_.lock();
  if (why_ != pause) co_return done;
  co_return co_await thaw_in_turn(std::move(by));
}

Task<Status> Oversight::thaw(std::string by) {
  const Cleanup turn = co_await turn_.lock();
  co_return co_await thaw_in_turn(std::move(by));
}

Task<Status> Oversight::thaw_in_turn(std::string by) {
  if (!is_frozen()) co_return done;
  const store::Change change{events::jail_thawed({.by = by})};
  const auto edit = [](Record& record) { record.jail.frozen.clear(); };
  CO_TRY(co_await stored_.change(change, edit));
  if (has_let_go_) co_return done;
  why_.clear();
  gate_.set_frozen(false);
  held_.reset();
  show();
  co_return done;
}

void Oversight::let_go() {
  has_let_go_ = true;
  held_.reset();
}

void Oversight::set_deciding(bool deciding) {
  gate_.offers().set_deciding(deciding);
}

void Oversight::set_listening(Strings ports) {
  if (ports == listening_) return;
  listening_ = std::move(ports);
  show();
}

void Oversight::set_delay(std::string why) {
  delay_ = std::move(why);
  show();
}

void Oversight::take_hold(std::string why) {
  why_ = std::move(why);
  gate_.set_frozen(true);
  held_ = freezer_.hold();
  show();
}

void Oversight::show() {
  const Record& record = stored_.record();
  contract::Attention attention{.sandbox = record.name, .frozen = contract::unless_empty(why_)};
  for (const approvals::Approval* approval : approvals_.open()) {
    if (approval->asker.id != record.id) continue;
    attention.approvals.push_back({approval->id, approval->question.summary});
  }
  attention.unlisted = gate_.offers().waiting();
  attention.listening = listening_;
  attention.delay = contract::unless_empty(delay_);
  commands_.set_attention(to_text(contract::encode(attention)));
}

}  // namespace paddock::session
