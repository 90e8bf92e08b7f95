#pragma once

#include "contract/events/kinds.h"

// The events of the daemon's own timeline, which belong to no sandbox or must outlast one.

namespace paddock::events {

struct Configured {
  std::string version;
  std::string file;
  std::string sha256;  // of that file
  Strings callers;

  Fields fields() { return {FIELD(version), FIELD(file), FIELD(sha256), FIELD(callers)}; }
};
inline constexpr Kind<Configured> daemon_started{"daemon.started"};
inline constexpr Kind<Configured> daemon_reloaded{"daemon.reloaded"};
inline constexpr Kind<Failure> reload_failed{"reload.failed"};

struct ApiCall {
  std::string by;
  std::string caller;
  std::string from;
  std::string operation;
  std::string path;
  std::string sandbox;  // its id
  std::string why;      // of a refusal

  Fields fields() {
    return {FIELD(by),
            FIELD(caller),
            FIELD(from),
            FIELD(operation),
            FIELD(path),
            FIELD(sandbox).omissible(),
            FIELD(why).omissible()};
  }
};
inline constexpr Kind<ApiCall> api_call{"api.call"};
inline constexpr Kind<ApiCall> api_refused{"api.refused"};

struct Stranger {
  std::string from;
  std::string path;
  std::string why;

  Fields fields() { return {FIELD(from), FIELD(path).omissible(), FIELD(why)}; }
};
inline constexpr Kind<Stranger> login_failed{"login.failed"};
inline constexpr Kind<Stranger> signature_failed{"signature.failed"};

}  // namespace paddock::events
