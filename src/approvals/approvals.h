#pragma once

#include <deque>
#include <list>
#include <memory>

#include "contract/messages/approvals.h"
#include "policy/gate.h"
#include "store/store.h"

namespace paddock::approvals {

// The sandbox that asks.
struct Asker {
  std::string id;
  std::string name;
  std::string owner;
  std::string profile_name;
};

struct Answer {
  bool allowed = false;
  std::string scope = "once";  // or "sandbox" or "always"
  std::string by;
  std::string via;
  std::string reason;  // which the agent is told
};

// A question to a person, which any number of equal requests wait on.
struct Approval {
  std::string id;
  Asker asker;
  policy::Ask question;
  std::int64_t created_at = 0;
  std::int64_t expires_at = 0;
  std::int64_t waiting = 0;

  // As the control API and announcements show it.
  contract::Approval view() const;
};

// The approvals of all sandboxes. What waits is only in memory, so a restart refuses it.
class Approvals {
 public:
  static constexpr size_t max_open = 16;  // for each sandbox

  using Announce = std::function<void(const Approval&, const std::function<bool()>& is_open)>;
  Approvals(Loop& loop, store::Store& store, Announce announce)
      : loop_(loop), store_(store), announce_(std::move(announce)) {}

  Task<policy::Verdict> ask(Asker asker, policy::Ask question, Duration timeout,
                            Cancellation& abandoned);
  // The oldest first. They are valid until the task is next suspended.
  std::vector<const Approval*> open() const;
  // Counts once it is on the timeline.
  Task<Status> answer(std::string id, Answer given);
  // Why an id is not open, for one who may see the approvals of those owners.
  Error not_open(const std::string& id,
                 const std::function<bool(const std::string&)>& may_see) const;
  void withdraw_all(const std::string& sandbox);
  // Calls `changed` whenever the sandbox's open approvals do, until the result is destroyed.
  Cleanup watch(const std::string& sandbox, std::function<void()> changed);

 private:
  struct Entry;
  struct Closed {
    std::string id;
    std::string owner;
    std::string how;
  };
  using EntryPtr = std::shared_ptr<Entry>;

  EntryPtr find_equal(const Asker& asker, const policy::Ask& question) const;
  Task<> wait_on(EntryPtr entry, Cancellation& abandoned);
  Task<> see_through(EntryPtr entry, Duration timeout);
  Task<> lapse(EntryPtr entry, bool expired, std::string why);
  Task<Status> answer_one(EntryPtr entry, Answer given, bool remember);
  void conclude(Entry& entry, policy::Verdict verdict, std::string how);
  void tell(const std::string& sandbox);

  Loop& loop_;
  store::Store& store_;
  Announce announce_;
  std::list<EntryPtr> entries_;
  std::deque<Closed> closed_;
  std::multimap<std::string, std::function<void()>> watchers_;
  std::map<std::string, std::deque<std::int64_t>> recent_;  // when each sandbox last asked
};

}  // namespace paddock::approvals
