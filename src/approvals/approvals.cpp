#include "approvals/approvals.h"

#include <algorithm>

#include "base/crypto.h"
#include "base/log.h"
#include "contract/events/approvals.h"
#include "store/approvals.h"

namespace paddock::approvals {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t max_per_minute = 60;
constexpr size_t max_closed = 1000;
// A client that timed out may be about to try again, and should meet the same approval.
constexpr Duration linger = 10s;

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
  std::optional<policy::Verdict> verdict;
  std::optional<std::int64_t> tickets;  // allowed once: how many may still go
  Clock::time_point left_at = Clock::now();
  Signal changed;

  bool is_open() const { return is_recorded && !verdict; }
};

contract::Approval Approval::view() const {
  return {.id = id,
          .sandbox = asker.name,
          .sandbox_id = asker.id,
          .owner = asker.owner,
          .kind = question.kind,
          .summary = question.summary,
          .rule = question.rule,
          .details = question.details,
          .waiting = waiting,
          .created_at = format_time(created_at),
          .expires_at = format_time(expires_at)};
}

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
      recent.push_back(now_ms());
      entry = entries_.emplace_back(std::make_shared<Entry>());
      static_cast<Approval&>(*entry) = {hex(random_bytes(4)), asker, question, now_ms(),
                                        now_ms() + timeout.count()};
      loop_.spawn(see_through(entry, timeout));
    }
    co_await wait_on(entry, abandoned);
    const std::optional<policy::Verdict>& verdict = entry->verdict;
    if (abandoned.cancelled() || !verdict) break;
    std::optional<std::int64_t>& tickets = entry->tickets;
    if (!tickets || (*tickets)-- > 0) co_return *verdict;
  }
  co_return policy::Verdict{false, "withdrawn", "it was given up while it waited for approval"};
}

Task<> Approvals::wait_on(EntryPtr entry, Cancellation& abandoned) {
  const Cleanup watching = abandoned.on_cancel([&] { entry->changed.notify(); });
  ++entry->waiting;
  while (!entry->verdict && !abandoned.cancelled()) co_await entry->changed.wait();
  --entry->waiting;
  entry->left_at = Clock::now();
  entry->changed.notify();
}

Task<> Approvals::see_through(EntryPtr entry, Duration timeout) {
  const Clock::time_point deadline = Clock::now() + timeout;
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
    conclude(*entry, unrecorded(recorded.error()), "could not be recorded");
  }
  while (!entry->verdict) {
    const Clock::time_point given_up = entry->waiting > 0 ? deadline : entry->left_at + linger;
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
  if (entry->tickets > 0) co_await sleep_for(linger);
  entries_.remove(entry);
}

Task<> Approvals::lapse(EntryPtr entry, bool expired, std::string why) {
  entry->is_closing = true;
  const auto kind = expired ? events::approval_expired : events::approval_withdrawn;
  const events::Entry event = kind({.approval = entry->id, .why = why});
  const std::optional<store::StandingAnswer> none;
  ignore(co_await store_.call(store::close_approval, entry->asker.id, entry->id, event, none));
  // One who came while it was being withdrawn asks afresh.
  if (!expired && !entry->is_unwanted) entry->tickets = 0;
  conclude(*entry, {false, expired ? "approval-expired" : "withdrawn", why, entry->id},
           "has lapsed: " + why);
}

void Approvals::conclude(Entry& entry, policy::Verdict verdict, std::string how) {
  entry.verdict = std::move(verdict);
  entry.question.details.clear();
  entry.changed.notify();
  closed_.push_back({entry.id, entry.asker.owner, std::move(how)});
  if (closed_.size() > max_closed) closed_.pop_front();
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
  }
  const auto kind = given.allowed ? events::approval_granted : events::approval_denied;
  const events::Entry event = kind({.approval = entry->id,
                                    .summary = question.summary,
                                    .scope = given.scope,
                                    .by = given.by,
                                    .via = given.via,
                                    .reason = given.reason});
  Status stored = co_await store_.call(store::close_approval, asker.id, entry->id, event, standing);
  entry->is_closing = false;
  entry->changed.notify();
  if (!stored)
    co_return stored.error().within("the answer could not be recorded, and does not count");
  if (given.allowed && given.scope == "once")
    entry->tickets = question.harmless_to_repeat ? std::max<std::int64_t>(entry->waiting, 1) : 1;
  conclude(*entry, verdict_of(given.allowed, entry->id, given.reason),
           fmt::format("was {} by {}", given.allowed ? "granted" : "denied", given.by));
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

std::vector<const Approval*> Approvals::open() const {
  std::vector<const Approval*> list;
  for (const EntryPtr& entry : entries_) {
    if (entry->is_open() && !entry->is_unwanted) list.push_back(entry.get());
  }
  return list;
}

Error Approvals::not_open(const std::string& id,
                          const std::function<bool(const std::string&)>& may_see) const {
  for (const Closed& closed : closed_) {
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
