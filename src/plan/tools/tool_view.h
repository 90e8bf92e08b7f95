#pragma once

#include <optional>

#include "base/files.h"
#include "jail/layout.h"
#include "sandbox/sandbox.h"

namespace paddock::plan {

// Adds the user's tools to a layout, read-only. It is the one judge of which paths may be added.
class ToolView {
 public:
  ToolView(const Sandbox& sandbox, jail::Layout& layout);

  const std::string& home() const { return home_; }
  // The host's trees that this jail, or another of its project, can write.
  const Strings& agent_trees() const { return agent_trees_; }
  bool agent_writes(const std::string& path) const { return is_within_any(path, agent_trees_); }
  // Whether the way to it has a link that the agent could have made.
  bool agent_leads(const jail::Traced& traced) const;
  // Whether the jail has the host's file at this path, which has no link.
  bool is_shown(const std::string& path) const;
  // Whether the folder holds much besides tools, as the home folder does.
  bool is_shared(const std::string& folder) const;
  // Whether the sandbox's home has something of its own there, which must not be covered.
  bool is_taken(const std::string& path) const;
  // Whether it has no state or secret of Paddock's, and nothing that the profile hides.
  bool may_show(const std::string& path) const;

  // `path` has no link. Returns whether the jail now sees it.
  bool show(const std::string& path, const std::string& why);
  // Returns whether the jail gets them all.
  bool show_links(const StringMap& links);
  // The same for a way that the agent may have chosen: a link that is only a detour is left out.
  bool show_links_to(const jail::Traced& traced);
  void hide(const std::string& path, const std::string& why);

 private:
  bool may_link(const std::string& link) const;

  jail::Layout& layout_;
  std::string home_;
  Strings agent_trees_;
};

}  // namespace paddock::plan
