#pragma once

#include "contract/fields.h"

namespace paddock::contract {

struct AuditKey {
  std::string key;

  Fields fields() { return {FIELD(key).about("PEM.")}; }
};

struct SignedHeads {
  std::vector<JsonObject> heads;

  Fields fields() { return {FIELD(heads).about("Each is a line of `paddock audit head`.")}; }
};

struct Verification {
  std::string sandbox;
  std::vector<JsonObject> heads;
  std::string key;

  Fields fields() {
    return {FIELD(sandbox), FIELD(heads).about("Signed heads that were kept elsewhere."),
            FIELD(key).about("A public key in PEM, in place of the daemon's.")};
  }
};

struct Finding {
  std::string sandbox;
  std::optional<std::string> name;
  std::int64_t event = 0;
  std::string problem;
  std::string message;

  Fields fields() {
    return {FIELD(sandbox), FIELD(name), FIELD(event), FIELD(problem), FIELD(message)};
  }
};

struct SeenRestore {
  std::string backup_time;
  std::string time;
  std::int64_t lost_heads = 0;

  Fields fields() {
    return {FIELD(backup_time).time(), FIELD(time).time(),
            FIELD(lost_heads).about("Signed heads of events that came between the two times.")};
  }
};

struct AuditReport {
  std::int64_t timelines = 0;
  std::int64_t events = 0;
  std::int64_t tombstones = 0;
  std::int64_t turns = 0;
  std::int64_t heads = 0;
  std::int64_t unsigned_events = 0;
  std::vector<Finding> findings;
  std::vector<SeenRestore> restores;

  Fields fields() {
    return {FIELD(timelines), FIELD(events),          FIELD(tombstones), FIELD(turns),
            FIELD(heads),     FIELD(unsigned_events), FIELD(findings),   FIELD(restores)};
  }
};

}  // namespace paddock::contract
