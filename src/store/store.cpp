#include "store/store.h"

#include "base/log.h"
#include "store/room.h"
#include "store/timeline.h"

namespace paddock::store {
namespace {

constexpr Duration least_release_pause = 1s;
constexpr size_t quiet_rounds = 4;
constexpr size_t max_rounds = 16;

// What was deleted is gone either way, so this is no failure of its removal.
template <class T>
void log_failure(const Result<T>& outcome) {
  if (!outcome) log_line(outcome.error().message);
}

}  // namespace

struct Store::Group {
  std::vector<NewEvent> events;
  Status outcome = done;
  Signal finished;
  size_t rounds = 0;
  size_t last_joined = 0;  // a round

  // A commit costs as much as ten events, so a group waits while the loop's rounds bring more, and
  // while another is being committed.
  static void send_when_quiet(Store& store, std::shared_ptr<Group> group) {
    store.loop_.post([&store, group = std::move(group)] {
      if (store.gathering_ != group) return;
      if (++group->rounds < std::min(group->last_joined + quiet_rounds, max_rounds)) {
        send_when_quiet(store, group);
      } else if (store.groups_under_way_ == 0) {
        store.send_group();
      }
    });
  }
};

Store::Store(Loop& loop, std::unique_ptr<Database> database)
    : loop_(loop), database_(std::move(database)), worker_(loop, 1) {
  database_->on_commit = [this] {
    loop_.post([this] {
      ++commits_;
      committed_.notify();
    });
  };
}

Store::~Store() = default;

Task<Status> Store::append(std::string sandbox, std::string kind, std::string payload) {
  if (!gathering_) gathering_ = std::make_shared<Group>();
  if (gathering_->events.empty()) Group::send_when_quiet(*this, gathering_);
  const std::shared_ptr<Group> group = gathering_;
  const size_t place = group->events.size();
  group->last_joined = group->rounds;
  group->events.push_back({std::move(sandbox), std::move(kind), std::move(payload)});
  co_await group->finished.wait();
  if (!group->outcome || group->events[place].appended) co_return group->outcome;
  co_return fail(Fault::NotFound, "the sandbox has been removed");
}

void Store::redact(const std::string& sandbox, std::weak_ptr<RedactionSource> source) {
  redacted_[sandbox].source = std::move(source);
}

// A source that has ended is dropped only after the events that were gathered while it lasted.
void Store::send_redactions(bool drop_ended) {
  for (auto entry = redacted_.begin(); entry != redacted_.end();) {
    const auto source = entry->second.source.lock();
    if (!source && !drop_ended) {
      ++entry;
      continue;
    }
    const auto now = source ? source->redaction() : nullptr;
    if (now != entry->second.sent) {
      entry->second.sent = now;
      worker_.post([this, sandbox = entry->first, now] {
        database_->redactions.erase(sandbox);
        if (now) database_->redactions[sandbox] = now;
      });
    }
    entry = source ? std::next(entry) : redacted_.erase(entry);
  }
}

void Store::send_group() {
  if (!gathering_) return;
  send_redactions(false);
  ++groups_under_way_;
  worker_.post([this, group = std::exchange(gathering_, nullptr)]() mutable {
    group->outcome = commit_events(*database_, group->events);
    loop_.post([this, sent = std::move(group)] {
      sent->finished.notify();
      if (gathering_) gathering_->last_joined = gathering_->rounds;
      if (--groups_under_way_ == 0 && gathering_) Group::send_when_quiet(*this, gathering_);
    });
  });
}

Task<Status> Store::shrink() {
  CO_ASSIGN(const bool is_owed, co_await call(owe_rewrite_if_worth_it));
  owes_rewrite_ = owes_rewrite_ || is_owed;
  for (bool more = true; more;) {
    CO_ASSIGN(more, co_await call(shrink_some));
  }
  co_return co_await call(settle);
}

Task<> Store::rewrite_if_owed() {
  if (!std::exchange(owes_rewrite_, false)) co_return;
  const Result<bool> rewritten = co_await call(rewrite_unless_busy);
  log_failure(rewritten);
  if (rewritten && !*rewritten) owes_rewrite_ = true;
}

Task<> Store::release_space() {
  const Status shrunk = co_await shrink();
  log_failure(shrunk);
  if (shrunk) co_await rewrite_if_owed();
  if (owes_rewrite_ && !std::exchange(releasing_, true)) loop_.spawn(keep_releasing_space());
}

void Store::release_space_later() {
  owes_release_ = true;
  if (!std::exchange(releasing_, true)) loop_.spawn(keep_releasing_space());
}

Task<> Store::keep_releasing_space() {
  for (Duration pause = least_release_pause;;) {
    co_await sleep_for(pause);
    if (!owes_release_ && !owes_rewrite_) break;
    const auto began = std::chrono::steady_clock::now();
    if (std::exchange(owes_release_, false)) co_await release_space();
    co_await rewrite_if_owed();
    const auto spent = std::chrono::ceil<Duration>(std::chrono::steady_clock::now() - began);
    pause = std::max(spent * 9, least_release_pause);
  }
  releasing_ = false;
}

Task<> Store::finish() {
  if (owes_release_ || owes_rewrite_) {
    const Result<bool> is_owed = co_await call(owe_rewrite_if_worth_it);
    const bool thoroughly = owes_rewrite_ || (is_owed && *is_owed);
    const Status released = co_await call(store::release_space, thoroughly);
    log_failure(released);
  }
  ignore(co_await call(checkpoint));
}

}  // namespace paddock::store
