#include "approvals/approvals.h"

#include <algorithm>

#include "base/crypto.h"
#include "base/log.h"
#include "contract/events/approvals.h"
#include "policy/asks.h"
#include "store/approvals.h"

namespace paddock::approvals {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t max_per_minute = 60;
// A client that timed out may be about to try again, and should meet the same approval.
constexpr Duration linger = 10s;
// One that a restart has cut off may pause for much longer between its tries.
constexpr Duration least_wait_for_retry = 1min;

policy::Verdict verdict_of(bool allowed, const std::string& id, const std::string& reason) {
  if (allowed) return {true, "", "", id};
  return {false, "approval-denied", "a person denied it" + (reason.empty() ? "" : ": " + reason),
          id};
}

policy::Verdict unrecorded(const Error& error) {
  return {false, "unrecorded", printable(error.within("cannot write the timeline").message)};
}

Duration time_until(Clock::time_point time) {
  return std::max(0ms, std::chrono::ceil<Duration>(time - Clock::now()));
}

}  // namespace

struct Approvals::Entry : Approval {
  bool is_recorded = false;
  bool is_closing = false;  // its outcome is being written
  bool is_unwanted = false;
  bool is_cut_off = false;  // by a restart, and no retry has come since
  bool is_owed = false;     // its answer is on the shelf
  std::optional<policy::Verdict> verdict;
  std::optional<std::int64_t> tickets;  // allowed once: how many may still go
  Clock::time_point left_at = Clock::now();
  Signal changed;

  bool is_open() const { return is_recorded && !verdict; }
  store::ClosedApproval closed(std::string how) const {
    return {id, asker.id, asker.owner, std::move(how)};
  }
  Clock::time_point deadline() const { return Clock::now() + Duration(expires_at - now_ms()); }
  // Until when a retry meets an answer that is given now.
  Clock::time_point last_call() const {
    return is_cut_off ? std::max(deadline(), Clock::now() + least_wait_for_retry)
                      : Clock::now() + linger;
  }
};

Approvals::EntryPtr Approvals::find_equal(const Asker& asker, const policy::Ask& question) const {
  const auto found = std::ranges::find_if(entries_, [&](const EntryPtr& entry) {
    return entry->asker.id == asker.id && entry->question.digest == question.digest &&
           !entry->is_unwanted && (!entry->verdict || entry->tickets > 0);
  });
  return found != entries_.end() ? *found : nullptr;
}

Task<policy::Verdict> Approvals::ask(Asker asker, policy::Ask question, Duration timeout,
                                     Cancellation& abandoned) {
  const store::StandingAnswer like{"", asker.owner, asker.profile_name, asker.id, question.digest};
  // A repeat that an approval for one use did not cover goes round again.
  while (!abandoned.cancelled()) {
    const auto standing = co_await store_.call(store::find_answer, like);
    if (!standing) co_return unrecorded(standing.error());
    if (const auto& known = *standing) co_return verdict_of(known->allowed, known->id, "");
    if (abandoned.cancelled()) break;

    EntryPtr entry = find_equal(asker, question);
    if (!entry) {
      std::deque<std::int64_t>& recent = recent_[asker.id];
      std::erase_if(recent, [](std::int64_t time) { return std::abs(now_ms() - time) >= 60'000; });
      const size_t count = std::ranges::count_if(entries_, [&](const EntryPtr& other) {
        return other->asker.id == asker.id && !other->verdict;
      });
      if (count >= max_open || recent.size() >= max_per_minute) {
        co_return policy::Verdict{
            false, "too-many-approvals",
            fmt::format("it needs approval, and a sandbox may have {} waiting and ask for {} a "
                        "minute",
                        max_open, max_per_minute)};
      }
      const std::int64_t now = now_ms();
      recent.push_back(now);
      entry = entries_.emplace_back(std::make_shared<Entry>());
      static_cast<Approval&>(*entry) = {hex(random_bytes(4)), asker, question, now,
                                        now + timeout.count()};
      loop_.spawn(begin(entry));
    }
    co_await wait_on(entry, abandoned);
    const std::optional<policy::Verdict>& verdict = entry->verdict;
    if (abandoned.cancelled() || !verdict) break;
    std::optional<std::int64_t>& tickets = entry->tickets;
    if (tickets && (*tickets)-- <= 0) continue;
    // First, or the next daemon would give the same answer once more.
    if (entry->is_owed) co_await shelf_.drop(asker.id, entry->id);
    co_return *verdict;
  }
  co_return policy::Verdict{false, "withdrawn", "it was given up while it waited for approval"};
}

Task<> Approvals::wait_on(EntryPtr entry, Cancellation& abandoned) {
  const Cleanup watching = abandoned.on_cancel([&] { entry->changed.notify(); });
  ++entry->waiting;
  entry->is_cut_off = false;
  while (!entry->verdict && !abandoned.cancelled()) co_await entry->changed.wait();
  --entry->waiting;
  entry->left_at = Clock::now();
  entry->changed.notify();
}

Task<Status> Approvals::resume() {
  CO_ASSIGN(const store::LeftApprovals left, co_await store_.call(store::list_left_approvals));
  closed_.assign(left.closed.begin(), left.closed.end());
  for (const store::ClosedApproval& closed : left.closed) {
    if (!left.running.contains(closed.sandbox)) continue;
    auto item = co_await shelf_.get(closed.sandbox, closed.id);
    if (item && item->owed) take_up(std::move(*item));
  }
  for (const store::OpenApproval& open : left.open) {
    auto item = co_await shelf_.get(open.sandbox, open.id);
    const bool is_running = left.running.contains(open.sandbox);
    if (item && is_running) {
      take_up(std::move(*item));
      continue;
    }
    const auto lost = std::make_shared<Entry>();
    lost->id = open.id;
    lost->asker = {open.sandbox, "", open.owner, ""};
    const std::string why =
        is_running ? "the daemon restarted, and what it asked was lost" : "its jail has ended";
    co_await lapse(lost, false, why);
  }
  entries_.sort([](const EntryPtr& a, const EntryPtr& b) { return a->created_at < b->created_at; });
  co_return done;
}

void Approvals::take_up(Shelf::Item item) {
  const EntryPtr entry = entries_.emplace_back(std::make_shared<Entry>());
  static_cast<Approval&>(*entry) = std::move(item.approval);
  entry->is_recorded = entry->is_cut_off = true;
  entry->is_owed = item.owed.has_value();
  entry->verdict = std::move(item.owed);
  if (entry->is_owed) entry->tickets = 1;
  loop_.spawn(see_through(entry));
}

Task<> Approvals::begin(EntryPtr entry) {
  const Shelf::Item item{*entry, std::nullopt};
  co_await shelf_.put(item);
  const policy::Ask& question = entry->question;
  const events::ApprovalRequested request{.approval = entry->id,
                                          .of = question.kind,
                                          .summary = question.summary,
                                          .rule = question.rule,
                                          .digest = hex(question.digest)};
  const Status recorded = co_await store_.call(store::open_approval, entry->asker.id, request);
  if (recorded) {
    entry->is_recorded = true;
    tell(entry->asker.id);
    announce_(*entry, [entry] { return entry->is_open(); });
  } else {
    conclude(*entry, unrecorded(recorded.error()), entry->closed("could not be recorded"));
  }
  co_await see_through(entry);
}

Task<> Approvals::see_through(EntryPtr entry) {
  co_await await_verdict(entry);
  const Clock::time_point last_call = entry->last_call();
  while (entry->tickets > 0 && !entry->is_unwanted && Clock::now() < last_call)
    co_await entry->changed.wait(time_until(last_call));
  entries_.remove(entry);
  co_await shelf_.drop(entry->asker.id, entry->id);
}

Task<> Approvals::await_verdict(EntryPtr entry) {
  const Clock::time_point deadline = entry->deadline();
  const Duration timeout(entry->expires_at - entry->created_at);
  while (!entry->verdict) {
    const bool is_wanted = entry->waiting > 0 || entry->is_cut_off;
    const Clock::time_point given_up = is_wanted ? deadline : entry->left_at + linger;
    if (entry->is_closing) {
      co_await entry->changed.wait();
    } else if (entry->is_unwanted) {
      co_await lapse(entry, false, "its jail has ended");
    } else if (Clock::now() >= deadline) {
      co_await lapse(entry, true, "nobody approved it within " + format_duration(timeout));
    } else if (Clock::now() >= given_up) {
      co_await lapse(entry, false, "the agent gave up waiting");
    } else {
      co_await entry->changed.wait(time_until(std::min(deadline, given_up)));
    }
  }
}

Task<> Approvals::lapse(EntryPtr entry, bool expired, std::string why) {
  entry->is_closing = true;
  const auto kind = expired ? events::approval_expired : events::approval_withdrawn;
  const events::Entry event = kind({.approval = entry->id, .why = why});
  const std::optional<store::StandingAnswer> none;
  const store::ClosedApproval closed = entry->closed("has lapsed: " + why);
  ignore(co_await store_.call(store::close_approval, closed, event, none));
  // One who came while it was being withdrawn asks afresh.
  if (!expired && !entry->is_unwanted) entry->tickets = 0;
  conclude(*entry, {false, expired ? "approval-expired" : "withdrawn", why, entry->id}, closed);
}

void Approvals::conclude(Entry& entry, policy::Verdict verdict, store::ClosedApproval closed) {
  entry.verdict = std::move(verdict);
  entry.question.details.clear();
  entry.changed.notify();
  closed_.push_back(std::move(closed));
  if (closed_.size() > store::max_closed_approvals) closed_.pop_front();
  tell(entry.asker.id);
}

Task<Status> Approvals::answer_one(EntryPtr entry, Answer given, bool remember) {
  if (entry->verdict || entry->is_closing || entry->is_unwanted)
    co_return fail(Fault::Conflict, "approval {} is being closed already", entry->id);
  entry->is_closing = true;
  const Asker& asker = entry->asker;
  const policy::Ask& question = entry->question;
  std::optional<store::StandingAnswer> standing;
  if (remember) {
    standing = {
        entry->id,       asker.owner,   asker.profile_name, given.scope == "always" ? "" : asker.id,
        question.digest, given.allowed, question.kind,      question.summary,
        given.by,        now_ms()};
    standing->covers = policy::covered_by(question);
  }
  const auto kind = given.allowed ? events::approval_granted : events::approval_denied;
  const events::Entry event = kind({.approval = entry->id,
                                    .summary = question.summary,
                                    .scope = given.scope,
                                    .by = given.by,
                                    .via = given.via,
                                    .reason = given.reason});
  const store::ClosedApproval closed =
      entry->closed(fmt::format("was {} by {}", given.allowed ? "granted" : "denied", given.by));
  const Status stored = co_await store_.call(store::close_approval, closed, event, standing);
  const policy::Verdict verdict = verdict_of(given.allowed, entry->id, given.reason);
  const bool is_once = given.scope == "once";
  entry->is_owed = stored && is_once && entry->waiting == 0 && (given.allowed || entry->is_cut_off);
  if (entry->is_owed) {
    const Shelf::Item item{*entry, verdict};
    co_await shelf_.put(item);
  }
  entry->is_closing = false;
  entry->changed.notify();
  if (!stored)
    co_return stored.error().within("the answer could not be recorded, and does not count");
  if (is_once && (given.allowed || entry->is_cut_off))
    entry->tickets = question.harmless_to_repeat ? std::max<std::int64_t>(entry->waiting, 1) : 1;
  conclude(*entry, verdict, closed);
  co_return done;
}

Task<Status> Approvals::answer(std::string id, Answer given) {
  const auto found = std::ranges::find_if(
      entries_, [&](const EntryPtr& entry) { return entry->id == id && entry->is_open(); });
  if (found == entries_.end()) co_return fail(Fault::Conflict, "approval {} is not waiting", id);
  // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): answering takes it off the list
  const EntryPtr entry = *found;
  given.reason = printable(shorten(given.reason, 500));
  CO_TRY(co_await answer_one(entry, given, given.scope != "once"));
  if (given.scope != "always") co_return done;
  for (const EntryPtr& other : std::list(entries_)) {
    if (other->is_open() && other->question.digest == entry->question.digest &&
        other->asker.owner == entry->asker.owner &&
        other->asker.profile_name == entry->asker.profile_name) {
      ignore(co_await answer_one(other, given, false));
    }
  }
  co_return done;
}

std::string Approvals::without_a_client(const std::string& id, const Answer& given) const {
  const auto found =
      std::ranges::find_if(entries_, [&](const EntryPtr& entry) { return entry->id == id; });
  if (!given.allowed || found == entries_.end() || (*found)->waiting > 0) return "";
  const Entry& entry = **found;
  const std::string gone = "its client has gone, so nothing runs now; the answer counts if it ";
  if (given.scope != "once") return gone + "tries again";
  const auto left = std::chrono::floor<std::chrono::seconds>(time_until(entry.last_call()) + 500ms);
  return fmt::format("{}tries again within {} s", gone, left.count());
}

std::vector<const Approval*> Approvals::open() const {
  std::vector<const Approval*> list;
  for (const EntryPtr& entry : entries_) {
    if (entry->is_open() && !entry->is_unwanted) list.push_back(entry.get());
  }
  return list;
}

Error Approvals::not_open(const std::string& id,
                          const std::function<bool(const std::string&)>& may_see) const {
  for (const store::ClosedApproval& closed : closed_) {
    if (closed.id == id && may_see(closed.owner))
      return fail(Fault::Conflict, "approval {} {}", id, closed.how);
  }
  return fail(Fault::NotFound, "no approval \"{}\" is waiting; `paddock approvals` lists them",
              printable(shorten(id, 40)));
}

void Approvals::withdraw_all(const std::string& sandbox) {
  recent_.erase(sandbox);
  for (const EntryPtr& entry : entries_) {
    if (entry->asker.id != sandbox) continue;
    entry->is_unwanted = true;
    entry->changed.notify();
  }
}

Cleanup Approvals::watch(const std::string& sandbox, std::function<void()> changed) {
  const auto place = watchers_.emplace(sandbox, std::move(changed));
  return Cleanup([this, place] { watchers_.erase(place); });
}

void Approvals::tell(const std::string& sandbox) {
  const auto [first, end] = watchers_.equal_range(sandbox);
  for (auto watcher = first; watcher != end; ++watcher) watcher->second();
}

}  // namespace paddock::approvals
