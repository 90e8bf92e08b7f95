#include "workspace/file_times.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>

#include "base/files.h"
#include "workspace/changes.h"
#include "workspace/git_view.h"
#include "workspace/ledger.h"

namespace paddock::workspace {
namespace {

// Paths from the top, by the time that they had.
using ByTime = std::map<std::int64_t, Strings>;

// A file that has gone since, or is out of reach, keeps the time of its writing.
void set_file_time(const std::string& path, std::int64_t time_ns) {
  const auto folder = open_without_links(AT_FDCWD, parent_of(path), O_PATH | O_DIRECTORY);
  const std::array<timespec, 2> times{
      {{0, UTIME_OMIT}, {time_ns / 1'000'000'000, time_ns % 1'000'000'000}}};
  if (folder) utimensat(folder->get(), name_of(path).c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
}

// The last gets the present time, since make complains of a later one.
void bring_to_present(const std::string& root, const ByTime& files) {
  constexpr std::int64_t step_ns = 1000;
  const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
  std::int64_t time_ns = now.count() - (step_ns * std::ssize(files));
  for (const auto& [old, paths] : files) {
    time_ns += step_ns;
    for (const std::string& path : paths) set_file_time(join_path(root, path), time_ns);
  }
}

bool starts_as_binary(const std::string& path) {
  const auto file = open_without_links(AT_FDCWD, path, O_RDONLY | O_NONBLOCK);
  std::string start(8 * kib, '\0');
  const ssize_t size = file ? read(file->get(), start.data(), start.size()) : 0;
  return size > 0 && start.find('\0') < static_cast<size_t>(size);
}

bool seems_built(GitView& git, const std::string& path) {
  constexpr auto endings = std::to_array({".o", ".obj", ".a", ".so", ".d", ".out"});
  return !git.tracks(path) &&
         (std::ranges::any_of(endings, [&](const char* one) { return path.ends_with(one); }) ||
          starts_as_binary(path));
}

}  // namespace

Status set_times_of_tree(ContentStore& content, const Scope& scope, const Hash& ledger) {
  ByTime files;
  TRY(LedgerReader(content).for_each(ledger, [&](const std::string& path, const Noted& noted) {
    if (noted.kind == Noted::Kind::File && git_folder_of(path).empty())
      files[noted.mtime_ns].push_back(path);
  }));
  bring_to_present(scope.root, files);
  return done;
}

Status set_times_of_changes(ContentStore& content, const Scope& scope, const Hash& ledger,
                            const std::vector<Change>& written) {
  LedgerReader reader(content);
  GitView git(scope);
  ByTime files;
  for (const Change& change : of_files(written)) {
    if (!change.after || !git_folder_of(change.path).empty()) continue;
    ASSIGN(const Noted* noted, reader.find(ledger, change.path));
    if (noted == nullptr) continue;
    if (const std::string path = join_path(scope.root, change.path); seems_built(git, path)) {
      set_file_time(path, noted->mtime_ns);
    } else {
      files[noted->mtime_ns].push_back(change.path);
    }
  }
  bring_to_present(scope.root, files);
  return done;
}

}  // namespace paddock::workspace
