#include "cli/change_text.h"

#include <set>

#include "cli/output.h"
#include "workspace/changes.h"

namespace paddock::cli {

void print_changed_files(const std::vector<contract::ChangedFile>& files) {
  std::set<std::string> repositories;
  for (const contract::ChangedFile& file : files) {
    const std::string& path = file.path;
    const std::string git = workspace::git_folder_of(path);
    if (git.empty()) {
      print(fmt::format("{:9}{}\n", file.status, printable(path)));
    } else if (repositories.insert(git).second) {
      print(fmt::format("{:9}{}\n", "modified", printable(git)));
    }
  }
  warn_of_runnables(files);
}

void warn_of_runnables(const std::vector<contract::ChangedFile>& files) {
  for (const contract::ChangedFile& file : files) {
    if (file.runs_on_host)
      say(fmt::format("review {}: tools on your machine run what it says", printable(file.path)));
  }
}

void say_paths(std::string_view heading, const Strings& paths) {
  constexpr size_t most = 20;
  if (paths.empty()) return;
  Strings shown;
  for (size_t i = 0; i < std::min(paths.size(), most); ++i) shown.push_back(printable(paths[i]));
  if (paths.size() > most) shown.push_back(fmt::format("and {} more", paths.size() - most));
  say(fmt::format("{}: {}", heading, join(shown, ", ")));
}

}  // namespace paddock::cli
