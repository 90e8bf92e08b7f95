#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/json.h"
#include "contract/events/network.h"
#include "contract/messages/timeline.h"
#include "policy/decision.h"

namespace paddock::profiles {

// Drafts a profile from a sandbox's timeline: its present one, with allow rules for only what it
// used and what it was refused.
class Draft {
 public:
  // `profile` is what the layers combine to.
  Draft(std::vector<policy::Layer> layers, policy::Profile profile)
      : layers_(std::move(layers)), profile_(std::move(profile)) {}

  // An event as `paddock log --json` shows it.
  void add(const contract::Event& event);
  Result<std::string> text() const;

 private:
  // The agent decides how much is refused, so only so many lines are kept.
  struct Bounded {
    std::set<std::string> lines;
    size_t left_out = 0;
    void add(std::string line);
  };

  void add_used(const policy::Endpoint& endpoint, const std::string& deciding_rule, bool tunnelled);
  void add_unlisted(const policy::Endpoint& endpoint, const events::Target& target);
  void add_note(const policy::Endpoint& endpoint, const events::Target& target,
                std::string_view why);
  std::string allow_lines(const std::set<std::string>& from_presets) const;

  std::vector<policy::Layer> layers_;
  policy::Profile profile_;
  std::set<std::pair<std::string, std::string>> used_;  // narrowed, and as it decided
  Bounded wanted_;
  Bounded notes_;
};

}  // namespace paddock::profiles
