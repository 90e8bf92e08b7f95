#pragma once

#include <deque>
#include <list>
#include <memory>

#include "approvals/shelf.h"
#include "store/approvals.h"
#include "store/store.h"

namespace paddock::approvals {

struct Answer {
  bool allowed = false;
  std::string scope = "once";  // or "sandbox" or "always"
  std::string by;
  std::string via;
  std::string reason;  // which the agent is told
};

// The approvals of all sandboxes. They outlast a restart of the daemon, as their jails do.
class Approvals {
 public:
  static constexpr size_t max_open = 16;  // for each sandbox

  using Announce = std::function<void(const Approval&, const std::function<bool()>& is_open)>;
  Approvals(Loop& loop, store::Store& store, Shelf shelf, Announce announce)
      : loop_(loop), store_(store), shelf_(shelf), announce_(std::move(announce)) {}

  // Takes up what an earlier daemon left. Call it before any jail is taken over.
  Task<Status> resume();
  Task<policy::Verdict> ask(Asker asker, policy::Ask question, Duration timeout,
                            Cancellation& abandoned);
  // The oldest first. They are valid until the task is next suspended.
  std::vector<const Approval*> open() const;
  // Counts once it is on the timeline.
  Task<Status> answer(std::string id, Answer given);
  // What becomes of that answer if no call waits for it any more; empty if one does.
  std::string without_a_client(const std::string& id, const Answer& given) const;
  // Why an id is not open, for one who may see the approvals of those owners.
  Error not_open(const std::string& id,
                 const std::function<bool(const std::string&)>& may_see) const;
  void withdraw_all(const std::string& sandbox);
  // Calls `changed` whenever the sandbox's open approvals do, until the result is destroyed.
  Cleanup watch(const std::string& sandbox, std::function<void()> changed);

 private:
  struct Entry;
  using EntryPtr = std::shared_ptr<Entry>;

  EntryPtr find_equal(const Asker& asker, const policy::Ask& question) const;
  Task<> wait_on(EntryPtr entry, Cancellation& abandoned);
  Task<> begin(EntryPtr entry);
  void take_up(Shelf::Item item);
  Task<> see_through(EntryPtr entry);
  Task<> await_verdict(EntryPtr entry);
  Task<> lapse(EntryPtr entry, bool expired, std::string why);
  Task<Status> answer_one(EntryPtr entry, Answer given, bool remember);
  void conclude(Entry& entry, policy::Verdict verdict, store::ClosedApproval closed);
  void tell(const std::string& sandbox);

  Loop& loop_;
  store::Store& store_;
  Shelf shelf_;
  Announce announce_;
  std::list<EntryPtr> entries_;
  std::deque<store::ClosedApproval> closed_;
  std::multimap<std::string, std::function<void()>> watchers_;
  std::map<std::string, std::deque<std::int64_t>> recent_;  // when each sandbox last asked
};

}  // namespace paddock::approvals
