#include "supervisor/deadlines.h"

#include "base/log.h"
#include "contract/events/sandbox.h"
#include "store/timeline.h"

namespace paddock::supervisor {
namespace {

constexpr Duration longest_lifetime = 3650 * 24h;
// Deadlines are times of the wall clock, which may jump. A failure is also tried again then.
constexpr Duration longest_time_between_looks = 1min;

Task<Status> store_deadline(Entry& entry, store::MaybeNumber deadline, store::Change change) {
  const auto edit = [deadline](Record& record) { record.deadline = deadline; };
  co_return co_await entry.stored()->change(std::move(change), edit);
}

}  // namespace

Result<store::MaybeNumber> deadline_after(store::MaybeNumber lifetime_ms) {
  if (!lifetime_ms) return store::MaybeNumber();
  if (*lifetime_ms < 0 || *lifetime_ms > longest_lifetime.count())
    return fail(Fault::Invalid, "a lifetime is from 0 to {}", format_duration(longest_lifetime));
  return store::MaybeNumber(now_ms() + *lifetime_ms);
}

void Deadlines::start() {
  facilities_.loop.spawn(keep_watching());
}

void Deadlines::note(store::MaybeNumber deadline) {
  if (deadline && *deadline < next_look_) news_.ring();
}

Task<Status> Deadlines::move(EntryPtr entry, store::MaybeNumber lifetime_ms, std::string by) {
  CO_TRY(check_not_companion(entry->record()));
  const Cleanup turn = co_await entry->deadline_turn.lock();
  CO_ASSIGN(const store::MaybeNumber deadline, deadline_after(lifetime_ms));
  events::DeadlineMoved moved{.by = std::move(by)};
  if (deadline) moved.deadline = format_time(*deadline);
  // If a power cut brought an earlier deadline back, that would remove the sandbox.
  const store::Change change{events::deadline_moved(moved), store::Durability::PowerLoss};
  CO_TRY(co_await store_deadline(*entry, deadline, change));
  note(deadline);
  co_return done;
}

Task<> Deadlines::keep_watching() {
  for (;;) {
    next_look_ = INT64_MAX;
    const std::int64_t now = now_ms();
    const auto due = co_await facilities_.store.call(store::list_due, now);
    next_look_ = now + longest_time_between_looks.count();
    if (due) {
      next_look_ = std::min(next_look_, due->next.value_or(INT64_MAX));
      for (const std::string& id : due->ids) {
        if (under_way_.insert(id).second) facilities_.loop.spawn(see_to(id));
      }
    } else {
      log_line(due.error().within("cannot read the sandboxes' deadlines").message);
    }
    co_await news_.wait(Duration(next_look_ - now_ms()));
  }
}

Task<> Deadlines::see_to(std::string id) {
  const Status ended = co_await end_if_due(id);
  under_way_.erase(id);
  if (ended) {
    news_.ring();  // it may have been given a new deadline that has come too
  } else if (ended.error().kind != Fault::NotFound) {
    log_line(ended.error().within("cannot act on the deadline of " + id).message);
  }
}

Task<Status> Deadlines::end_if_due(std::string id) {
  CO_ASSIGN(const EntryPtr entry, co_await registry_.load(id));
  const Cleanup turn = co_await entry->deadline_turn.lock();
  if (entry->record().deadline.value_or(INT64_MAX) > now_ms()) co_return done;
  const store::Timeline timeline(facilities_.store, id);
  const events::Entry event = events::deadline_reached();
  co_await store::record_quietly(timeline, event);
  if (entry->record().settings.terms.deadline_removes) {
    CO_TRY(co_await supervisor_.discard(entry));
  } else {
    CO_TRY(co_await supervisor_.pause(entry, entry->record().settings.terms.e2b.deadline_freezes));
  }
  if (entry->state() == State::Removed) co_return done;
  const store::Change quietly{{}, store::Durability::ProcessCrash};
  co_return co_await store_deadline(*entry, std::nullopt, quietly);
}

}  // namespace paddock::supervisor
