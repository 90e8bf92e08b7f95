#pragma once

#include <string>
#include <vector>

#include "base/json.h"
#include "contract/events/kinds.h"
#include "store/store.h"

namespace paddock::store {

inline constexpr size_t salt_bytes = 16;  // of the digest of an event's payload

// In place of a sandbox's id, the timeline of the daemon itself. No sandbox can have this name.
inline constexpr const char* daemon_timeline = "@daemon";

struct Event {
  std::int64_t seq = 0;
  std::int64_t time = 0;
  std::string kind;
  Json payload;
};

// The JSON as it may be stored for that sandbox. Every event's payload goes through this.
std::string without_secrets(const Database& database, const std::string& sandbox, std::string json);

// Adds an event to its sandbox's chain, within the caller's transaction:
//   digest = SHA-256(salt, payload)
//   chain  = SHA-256(the previous chain or 32 zero bytes, "SANDBOX\nSEQ\nTIME\nKIND\n", digest)
Status append_event(Database& database, const std::string& sandbox, const events::Entry& event);

struct NewEvent {
  std::string sandbox;
  std::string kind;
  std::string payload;  // JSON
  bool appended = false;
};

// Appends the events in one transaction, but for those whose sandbox has been removed.
Status commit_events(Database& database, std::vector<NewEvent>& events);

Result<std::vector<Event>> list_events(Database& database, const std::string& sandbox,
                                       std::int64_t after, std::int64_t limit);

// How many events of each kind there have ever been, up to `last_id`.
struct EventCounts {
  std::map<std::string, std::int64_t> by_kind;
  std::int64_t last_id = 0;
};
Result<EventCounts> count_events(Database& database, const EventCounts& known);

// One sandbox's timeline, for the parts that write to it.
class Timeline {
 public:
  Timeline(Store& store, std::string sandbox) : store_(store), sandbox_(std::move(sandbox)) {}

  // Ends once the event is committed. A caller that was about to allow something refuses it if
  // this fails.

  Task<Status> record(events::Entry event);

  Store& store() const { return store_; }
  const std::string& sandbox() const { return sandbox_; }

 private:
  Store& store_;
  std::string sandbox_;
};

// For an event on which nothing depends. A failure is only logged.

Task<> record_quietly(Timeline timeline, events::Entry event);

}  // namespace paddock::store
