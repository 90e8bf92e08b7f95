#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/state_folder.h"
#include "policy/profile.h"

// What the user has allowed for a project, or always. Each entry is an allow rule or "preset NAME".

namespace paddock::cli {

class Allowances {
 public:
  enum class Scope : std::uint8_t { Always, Project };

  Allowances(StateFolder state, std::string project)
      : state_(std::move(state)), project_(std::move(project)) {}

  // The entry for what the user typed: a preset's name, or else a rule.
  static Result<std::string> entry_for(const std::string& typed);
  static std::string entry_for_preset(const std::string& name) { return "preset " + name; }
  // The allow rules that an entry brings.
  static Result<Strings> rules_of(const std::string& entry);

  Result<Strings> list(Scope scope) const;
  Status add(Scope scope, const std::string& entry) const;
  // Whether it was there.
  Result<bool> remove(Scope scope, const std::string& entry) const;

 private:
  Strings files_of(Scope scope) const;

  StateFolder state_;
  std::string project_;
};

// Adds the layers of what is allowed always, and of what is allowed for the project. A preset that
// is among `layers` already is not repeated.
Status add_allowances(std::vector<policy::Layer>& layers, const std::string& project,
                      const StateFolder& state);

// A preset for tools, not for an agent, that allows the host by its name.
std::optional<std::string> preset_covering(const std::string& host);

}  // namespace paddock::cli
