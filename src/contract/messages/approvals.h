#pragma once

#include "contract/fields.h"

namespace paddock::contract {

struct Approval {
  static constexpr auto schema = "Approval";
  std::string id;
  std::string sandbox;
  std::string sandbox_id;
  std::string owner;
  std::string kind;
  std::string summary;
  std::string rule;
  JsonObject details;
  std::int64_t waiting = 0;
  std::string created_at;
  std::string expires_at;
  std::optional<bool> may_approve;

  Fields fields() {
    return {FIELD(id),
            FIELD(sandbox),
            FIELD(sandbox_id),
            FIELD(owner),
            FIELD(kind).about("`tool`, `request` or `host`."),
            FIELD(summary),
            FIELD(rule),
            FIELD(details).about("All of what is asked. It is an agent's text."),
            FIELD(waiting).about("How many equal calls wait for it."),
            FIELD(created_at).time(),
            FIELD(expires_at).time(),
            FIELD(may_approve).omissible().about("Whether the caller may. Lists always have it.")};
  }
};

struct ApprovalsQuery {
  std::string sandbox;

  Fields fields() { return {FIELD(sandbox)}; }
};

struct Approvals {
  std::vector<Approval> approvals;

  Fields fields() { return {FIELD(approvals)}; }
};

struct Answer {
  static constexpr auto schema = "Answer";
  std::string scope = "once";
  std::string reason;
  std::string via = "api";

  Fields fields() {
    return {FIELD(scope).one_of("once sandbox always"), FIELD(reason),
            FIELD(via).about("One word for the timeline.")};
  }
};

struct Answered {
  static constexpr auto schema = "Answered";
  std::string id;
  std::string sandbox;
  std::string summary;
  bool allowed = false;
  std::string scope;
  std::string note;

  Fields fields() {
    return {FIELD(id),
            FIELD(sandbox),
            FIELD(summary),
            FIELD(allowed),
            FIELD(scope),
            FIELD(note).omissible().about(
                "Why what was allowed does not run at once, if it does not.")};
  }
};

struct RememberedAnswer {
  static constexpr auto schema = "RememberedAnswer";
  std::string id;
  bool allowed = false;
  std::string scope;
  std::optional<std::string> sandbox;
  std::string owner;
  std::string kind;
  std::string summary;
  std::string covers;
  std::string fingerprint;
  std::string by;
  std::string time;

  Fields fields() {
    return {FIELD(id),
            FIELD(allowed),
            FIELD(scope).one_of("sandbox always"),
            FIELD(sandbox),
            FIELD(owner),
            FIELD(kind),
            FIELD(summary),
            FIELD(covers).omissible().about("What it is for, in lines of an agent's text."),
            FIELD(fingerprint).omissible().about("Equal for answers that cover the same."),
            FIELD(by),
            FIELD(time).time()};
  }
};

struct RememberedAnswers {
  std::vector<RememberedAnswer> answers;

  Fields fields() { return {FIELD(answers)}; }
};

}  // namespace paddock::contract
