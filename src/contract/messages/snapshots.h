#pragma once

#include "contract/fields.h"

namespace paddock::contract {

struct Snapshot {
  static constexpr auto schema = "Snapshot";
  std::string name;
  bool configured = false;
  std::optional<std::string> build;
  std::optional<std::string> built_at;
  bool building = false;
  std::optional<std::string> tried_at;
  std::optional<std::string> error;
  std::string output;

  Fields fields() {
    return {FIELD(name),
            FIELD(configured),
            FIELD(build),
            FIELD(built_at).time(),
            FIELD(building),
            FIELD(tried_at).time(),
            FIELD(error).about("Why the last build failed."),
            FIELD(output)};
  }
};

struct Snapshots {
  std::vector<Snapshot> snapshots;

  Fields fields() { return {FIELD(snapshots)}; }
};

}  // namespace paddock::contract
