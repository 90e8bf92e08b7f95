#pragma once

#include <set>

#include "plan/tools/toolchains.h"

namespace paddock::plan {

// Shows the programs on the caller's PATH with what they need, and names those that it cannot.
class PathPrograms {
 public:
  PathPrograms(const Sandbox& sandbox, std::string path, ToolView& view,
               ToolchainPlanner& toolchains);

  // Returns the entries that the jail's PATH gets, in their order.
  Strings add_all();
  // `jail_path` has all of the jail's entries, where a namesake could be found.
  Strings notices(const Strings& jail_path) const;

 private:
  std::optional<std::string> add_entry(const std::string& entry);
  void add_links_in(const std::string& folder);
  void add_each_in(const std::string& folder);
  void add_program(const std::string& file);
  // These return why the program is left out, or nothing.
  std::string try_program(const std::string& file);
  std::string add_installation(const std::string& file, const jail::Traced& traced);
  void hide_keys_in(const std::string& folder);
  std::string checkout_of(const std::string& folder);
  bool leaves_a_checkout(const jail::Traced& traced);

  KeySpotter keys_;
  std::string path_;
  ToolView& view_;
  ToolchainPlanner& toolchains_;
  std::set<std::string> folders_;  // the entries, without links
  std::set<std::string> visited_;
  StringMap checkouts_;  // by folder; empty for one that lies in none
  size_t single_files_ = 0;
  std::map<std::string, Strings> left_out_;  // folders and programs, by the reason
};

}  // namespace paddock::plan
