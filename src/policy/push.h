#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "policy/request.h"

namespace paddock::policy {

class TomlTable;

// One entry of [git.push].
struct PushRule {
  Rule repository;  // a host and a glob without ".git"
  Strings refs;     // globs of whole names, such as "refs/heads/agent/**"

  // "github.com/acme/app", or a URL as git takes it.
  static Result<PushRule> parse(std::string_view repository);
  // How the entry appears as a deciding rule.
  std::string text() const;

  // Whether the request is a step of fetching from or pushing to the repository.
  bool grants(const RequestReadings& request) const;

  bool operator==(const PushRule&) const = default;
};

// Whether the name is one that git accepts, and matches one of the globs.
bool may_update(const Strings& globs, std::string_view ref);

// Puts the name of the sandbox for "@SANDBOX@" in the refs.
void name_own_refs(std::vector<PushRule>& rules, const std::string& sandbox);

// Applies a [git.push] table. `places` gets "FILE:LINE" for each entry.
void read_push_rules(TomlTable& table, std::vector<PushRule>& rules, Strings& places);

}  // namespace paddock::policy
