#pragma once

#include "contract/events/kinds.h"

// The events of a sandbox's files.

namespace paddock::events {

struct CheckpointTaken {
  std::int64_t checkpoint = 0;
  std::string at;
  std::int64_t turn = 0;
  bool changed = false;
  bool exact = false;

  Fields fields() {
    return {FIELD(checkpoint), FIELD(at), FIELD(turn), FIELD(changed), FIELD(exact)};
  }
};
inline constexpr Kind<CheckpointTaken> checkpoint_taken{"checkpoint.taken"};

struct CheckpointFailed {
  std::string at;
  std::optional<std::int64_t> turn;
  std::string why;

  Fields fields() { return {FIELD(at), FIELD(turn).omissible(), FIELD(why)}; }
};
inline constexpr Kind<CheckpointFailed> checkpoint_failed{"checkpoint.failed"};

struct GuardNotice {
  std::string what;

  Fields fields() { return {FIELD(what)}; }
};
inline constexpr Kind<GuardNotice> guard_covered{"guard.covered"};
inline constexpr Kind<GuardNotice> guard_disarmed{"guard.disarmed"};
inline constexpr Kind<GuardNotice> guard_doubt{"guard.doubt"};
inline constexpr Kind<GuardNotice> guard_setting{"guard.setting"};
inline constexpr Kind<GuardNotice> guard_failed{"guard.failed"};
inline constexpr Kind<GuardNotice> guard_slow{"guard.slow"};

inline constexpr Kind<GuardNotice> secrets_edited{"secrets.edited"};
inline constexpr Kind<GuardNotice> secrets_masked{"secrets.masked"};

// Through the API.
struct FileAccess {
  std::string form;
  std::string path;
  std::string by;
  std::string why;  // only a failure has one
  std::string to;   // only a move has one

  Fields fields() {
    return {FIELD(form), FIELD(path), FIELD(to).omissible(), FIELD(by), FIELD(why).omissible()};
  }
};
inline constexpr Kind<FileAccess> file_read{"file.read"};
inline constexpr Kind<FileAccess> file_write{"file.write"};
inline constexpr Kind<FileAccess> file_failed{"file.failed"};

}  // namespace paddock::events
