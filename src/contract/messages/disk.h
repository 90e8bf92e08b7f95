#pragma once

#include "contract/fields.h"

namespace paddock::contract {

struct DiskQuery {
  bool all = false;

  Fields fields() {
    return {FIELD(all).about("1: for an operator, also that of the other callers.")};
  }
};

struct DiskPart {
  static constexpr auto schema = "DiskPart";
  std::string kind;
  std::optional<std::string> sandbox;
  std::optional<std::string> project;
  std::optional<std::string> snapshot;
  std::int64_t bytes = 0;
  std::optional<std::string> caller;
  std::optional<std::string> profile;
  std::optional<std::string> trigger;
  std::optional<std::string> requester;

  Fields fields() {
    return {FIELD(kind).one_of(
                "checkpoints history home copy stores cache memory snapshot database other"),
            FIELD(sandbox),
            FIELD(project),
            FIELD(snapshot),
            FIELD(bytes).about("Content that checkpoints share counts for the sandbox that was "
                               "used last. A share of the checkpoints is an estimate."),
            FIELD(caller).omissible().about("In a service."),
            FIELD(profile).omissible(),
            FIELD(trigger).omissible().about("Of its sandbox's latest run."),
            FIELD(requester).omissible()};
  }
};

struct DiskUsage {
  std::int64_t bytes = 0;
  std::int64_t linked_bytes = 0;
  std::vector<DiskPart> parts;
  std::optional<std::int64_t> max_bytes;

  Fields fields() {
    return {FIELD(bytes).about("The sum of the parts."),
            FIELD(linked_bytes)
                .about("Of files that also have a name outside, and so take no room of their own."),
            FIELD(parts), FIELD(max_bytes).omissible().about("The caller's `max_disk`.")};
  }
};

struct Pruning {
  std::optional<std::int64_t> older_than_ms;
  std::optional<std::int64_t> keep_bytes;
  bool dry_run = false;
  std::optional<Strings> only;

  Fields fields() {
    return {FIELD(older_than_ms).about("What has not been used for this long goes."),
            FIELD(keep_bytes).about("The least recently used goes until this much is left."),
            FIELD(dry_run), FIELD(only).about("The ids from a dry run. Nothing else goes then.")};
  }
};

struct PrunedItem {
  static constexpr auto schema = "PrunedItem";
  std::string id;
  std::string kind;
  std::string name;
  std::string why;
  std::string used_at;
  std::int64_t bytes = 0;
  Strings loses;
  std::optional<std::string> error;

  Fields fields() {
    return {FIELD(id),
            FIELD(kind).one_of("sandbox stores cache memory"),
            FIELD(name).about("A sandbox's name, or else the project, if that is known."),
            FIELD(why).one_of("gone age size"),
            FIELD(used_at).time(),
            FIELD(bytes),
            FIELD(loses).about("What goes with it and cannot be made again."),
            FIELD(error).about("Why it has stayed.")};
  }
};

struct Pruned {
  std::vector<PrunedItem> items;
  std::int64_t freed_bytes = 0;
  std::int64_t left_bytes = 0;

  Fields fields() { return {FIELD(items), FIELD(freed_bytes), FIELD(left_bytes)}; }
};

}  // namespace paddock::contract
