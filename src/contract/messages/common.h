#pragma once

#include "contract/fields.h"

namespace paddock::contract {

struct Problem {
  std::string code;
  std::string message;

  Fields fields() {
    return {FIELD(code)
                .one_of("invalid is-folder denied not-found timeout conflict too-large failed "
                        "unreachable")
                .about("For programs. A later release may add codes."),
            FIELD(message).about("For people. Its words may change.")};
  }
};

struct Failure {
  static constexpr auto schema = "Error";
  Problem error;

  static Failure of(const Error& cause) {
    return {{std::string(fault_code(cause.kind)), cause.message}};
  }
  Fields fields() { return {FIELD(error)}; }
};

struct Notices {
  static constexpr auto schema = "Notices";
  Strings notices;

  Fields fields() { return {FIELD(notices)}; }
};

// One whose shape is another's to define.
struct ForeignObject {
  JsonObject members;

  Fields fields() { return {FIELD(members).spread()}; }
};

struct DaemonStatus {
  std::string version;
  std::int64_t pid = 0;
  std::map<std::string, std::int64_t> pool;
  std::int64_t descriptors = 0;
  bool ready = true;
  std::map<std::string, std::string> problems;

  Fields fields() {
    return {FIELD(version),
            FIELD(pid),
            FIELD(pool).about("Spare jails, by profile."),
            FIELD(descriptors),
            FIELD(ready).about("False while no jail can start."),
            FIELD(problems).about("What is wrong, by the name of the check.")};
  }
};

struct Paging {
  std::int64_t after = 0;

  Fields fields() {
    return {
        FIELD(after).about("The last one that the client has. Ask again until the page is empty.")};
  }
};

}  // namespace paddock::contract
