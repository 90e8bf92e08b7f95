#include "cli/fill.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/process.h"
#include "cli/batch.h"
#include "cli/output.h"
#include "cli/summary.h"
#include "profiles/loader.h"
#include "workspace/guard.h"

namespace paddock::cli {
namespace {

// The names to pack, each ended by a NUL.
std::string list_files(const CopySource& source, const std::string& state) {
  std::vector<workspace::PathPattern> hidden;
  hidden.reserve(source.hide.size());
  for (const std::string& typed : source.hide) {
    hidden.emplace_back(
        typed.starts_with('~') ? profiles::resolve_path(typed, home_folder(), "") : typed,
        source.project);
  }
  std::set<std::string> paths;
  Strings left_out{state};
  workspace::walk(source.project, [&](const std::string& path) {
    const bool hide = std::any_of(hidden.begin(), hidden.end(),
                                  [&](const auto& pattern) { return pattern.matches(path); });
    // What a hidden link leads to is hidden too.
    if (const auto target = hide ? real_path(path) : Error(); target && !is_within(path, *target))
      left_out.push_back(*target);
    if (!hide && path != state) paths.insert(path);
    return !hide && path != state;
  });
  std::string list;
  for (const std::string& path : paths) {
    if (!is_within_any(path, left_out))
      list += join_path(".", path.substr(source.project.size() + (source.project == "/" ? 0 : 1))) +
              '\0';
  }
  return list;
}

struct Packer {
  pid_t pid = 0;
  Fd archive;
};

Result<Packer> start_packing(const CopySource& source, const std::string& state) {
  const Fd list(memfd_create("files", MFD_CLOEXEC));
  TRY(write_all(list.get(), list_files(source, state)));
  lseek(list.get(), 0, SEEK_SET);
  ASSIGN(FdPair pipe, make_pipe());
  ASSIGN(const pid_t pid, spawn_clean("tar",
                                      {"tar", "--create", "--file=-", "--directory", source.project,
                                       "--no-recursion", "--mode=ug-s", "--warning=no-file-ignored",
                                       "--null", "--no-unquote", "--files-from=-"},
                                      {}, {list.get(), pipe.write.get(), STDERR_FILENO}));
  return Packer{pid, std::move(pipe.read)};
}

}  // namespace

Task<Status> fill_copy(Client& client, std::string sandbox, const CopySource& source) {
  const bool clones = !source.git_url.empty();
  if (const auto repository = workspace::repository_outside(source.project);
      repository && !clones) {
    say(fmt::format("the repository {} lies outside the project, and is not copied", *repository));
  }
  Packer packer;
  if (!clones) {
    CO_ASSIGN(packer, start_packing(source, client.state_path()));
  }
  const Strings clone{"git", "clone", "--quiet", "--", source.git_url, "."};
  const Strings unpack{"tar", "--extract", "--file=-", "--preserve-permissions", "--no-same-owner"};
  contract::Start start{{.command = clones ? clone : unpack}, {source.secrets}};
  start.setup = true;
  CO_ASSIGN(const BatchResult result,
            co_await run_batch(client, sandbox, start, std::move(packer.archive)));
  for (const std::string& notice : result.notices) say(notice);
  if (result.exit.exit_code != 0) {
    for (const std::string& line : describe_refusals(result.exit, false)) say(line);
    co_return fail("cannot {} the project: {}", clones ? "clone" : "copy",
                   trim(shorten(result.output, 2 * kib)));
  }
  // tar exits with 1 when a file changed as it was read.
  int status = 0;
  if (!clones &&
      (waitpid(packer.pid, &status, 0) < 0 || !WIFEXITED(status) || WEXITSTATUS(status) > 1)) {
    co_return fail("cannot read all of {}", source.project);
  }
  co_return done;
}

}  // namespace paddock::cli
