#include "cli/fill.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fcntl.h>
#include <sys/stat.h>
#include <algorithm>
#include "base/files.h"
#include "base/process.h"
#include "cli/batch.h"
#include "cli/change_text.h"
#include "cli/output.h"
#include "cli/scratch.h"
#include "cli/summary.h"
#include "profiles/loader.h"
#include "secrets/safekeeping.h"
#include "secrets/survey.h"
#include "workspace/guard.h"

namespace paddock::cli {
namespace {

// All that is not hidden.
std::set<std::string> list_files(const CopySource& source, const std::string& state) {
  const Strings& patterns = source.profile.files.hide;
  std::vector<workspace::PathPattern> hidden;
  hidden.reserve(patterns.size());
  for (const std::string& typed : patterns) {
    hidden.emplace_back(
        typed.starts_with('~') ? profiles::resolve_path(typed, home_folder(), "") : typed,
        source.project);
  }
  std::set<std::string> paths;
  Strings left_out{state, secrets::Safekeeping::folder_in(home_folder())};
  workspace::walk(source.project, [&](const std::string& path, unsigned char /*type*/) {
    const bool hide = std::any_of(hidden.begin(), hidden.end(),
                                  [&](const auto& pattern) { return pattern.matches(path); });
    // What a hidden link leads to is hidden too.
    if (const auto target = hide ? real_path(path) : Error(); target && !is_within(path, *target))
      left_out.push_back(*target);
    if (!hide && path != state) paths.insert(path);
    return !hide && path != state;
  });
  std::erase_if(paths, [&](const std::string& path) { return is_within_any(path, left_out); });
  return paths;
}

// Takes the files with secrets out of `paths`, writes them into `staging` as the jail is to see
// them, and returns their paths there.
Result<std::set<std::string>> stage_masked(const CopySource& source, std::set<std::string>& paths,
                                           Scratch& staging) {
  std::set<std::string> staged;
  const auto masker = masker_of_copies(source.profile, source.project);
  if (!masker) return staged;
  Strings suspects;
  std::ranges::copy_if(paths, std::back_inserter(suspects),
                       [&](const std::string& path) { return masker->may_cover(path); });
  ASSIGN(secrets::Findings findings,
         secrets::survey(*masker, suspects, {source.project}, secrets::Pipes::Read));
  std::erase_if(findings, [&](const auto& finding) { return !paths.contains(finding.path); });
  for (const secrets::Finding& finding : findings) {
    if (finding.is_covered()) paths.erase(finding.path);
    if (finding.view.kind != secrets::View::Kind::Masked) continue;
    if (!staging.lock) {
      ASSIGN(staging, Scratch::make());
    }
    const std::string path = join_path(staging.path, masker->name_in_project(finding.path));
    struct stat real{};
    stat(finding.path.c_str(), &real);
    TRY(make_private_folders(parent_of(path)));
    ASSIGN(const Fd file, open_file(path, O_WRONLY | O_CREAT | O_EXCL, 0600));
    TRY(write_all(file.get(), finding.view.masked.text));
    fchmod(file.get(), (real.st_mode & 0777U) | S_IRUSR);
    staged.insert(path);
  }
  for (const std::string& line : secrets::describe(*masker, findings)) say(line);
  return staged;
}

// For tar: each as from `top`, and ended by a NUL.
Result<Fd> list_for_tar(const std::set<std::string>& paths, const std::string& top) {
  std::string text;
  for (const std::string& path : paths)
    text += "./" + path.substr(join_path(top, "").size()) + '\0';
  Fd list(memfd_create("files", MFD_CLOEXEC));
  TRY(write_all(list.get(), text));
  lseek(list.get(), 0, SEEK_SET);
  return list;
}

struct Packer {
  pid_t pid = 0;
  Fd archive;
  Fd complaints;
  Scratch staging;  // made only if a file is masked
};

Result<Packer> start_packing(const CopySource& source, const std::string& state) {
  Packer packer{.complaints = Fd(memfd_create("complaints", MFD_CLOEXEC))};
  std::set<std::string> paths = list_files(source, state);
  ASSIGN(const auto staged, stage_masked(source, paths, packer.staging));
  const std::string& staging = packer.staging.path;
  ASSIGN(const Fd plain, list_for_tar(paths, source.project));
  ASSIGN(const Fd masked, list_for_tar(staged, staging));
  Strings command{"tar",         "--create",
                  "--file=-",    "--no-recursion",
                  "--mode=ug-s", "--warning=no-file-ignored",
                  "--null",      "--no-unquote"};
  // The masked ones come first, so that their folders get their modes afterwards.
  if (!staged.empty())
    command.insert(command.end(), {"--directory", staging, "--files-from=/dev/fd/3"});
  command.insert(command.end(), {"--directory", source.project, "--files-from=-"});
  ASSIGN(FdPair pipe, make_pipe());
  ASSIGN(packer.pid,
         spawn_clean("tar", command, {},
                     {plain.get(), pipe.write.get(), packer.complaints.get(), masked.get()}));
  packer.archive = std::move(pipe.read);
  return packer;
}

// A file that has gone or changed since it was listed is no failure: the project is in use.
Status finish_packing(const Packer& packer) {
  int status = 0;
  if (waitpid(packer.pid, &status, 0) < 0 || !WIFEXITED(status)) return fail("tar was killed");
  lseek(packer.complaints.get(), 0, SEEK_SET);
  ASSIGN(const std::string text, read_all(packer.complaints.get(), 64 * mib));
  const Strings harmless{": No such file or directory", ": Not a directory",
                         ": File removed before we read it", ": file changed as we read it",
                         "; padding with zeros"};
  Strings changed;
  Strings failures;
  for (const std::string& line : split(text, "\n")) {
    const bool is_harmless =
        line.starts_with("tar: ./") &&
        std::ranges::any_of(harmless, [&](const auto& end) { return line.ends_with(end); });
    if (is_harmless) {
      changed.push_back(line.substr(7, line.find(": ", 7) - 7));
    } else if (!line.starts_with("tar: Exiting with failure status")) {
      failures.push_back(line);
    }
  }
  if (WEXITSTATUS(status) > 1 && (changed.empty() || !failures.empty()))
    return fail("cannot read all of the project: {}", shorten(join(failures, "; "), 2 * kib));
  say_paths("these were changed or deleted while the project was copied", changed);
  return done;
}

}  // namespace

std::shared_ptr<const secrets::Masker> masker_of_copies(const policy::Profile& profile,
                                                        const std::string& project) {
  // A service's caller has the salt in a state folder of its own, so its keys never leave it.
  const auto state = StateFolder::from_environment();
  return secrets::Masker::of(profile, state ? state->masking() : "", project);
}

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
  // Tar takes an archive that ends between two files for a whole one.
  const auto is_whole = [&] { return clones ? Status(done) : finish_packing(packer); };
  CO_ASSIGN(const BatchResult result,
            co_await run_batch(client, sandbox, start, std::move(packer.archive), is_whole));
  for (const std::string& notice : result.notices) say(notice);
  if (result.exit.exit_code != 0) {
    for (const std::string& line : describe_refusals(result.exit, false)) say(line);
    co_return fail("cannot {} the project: {}", clones ? "clone" : "copy",
                   trim(shorten(result.output, 2 * kib)));
  }
  co_return done;
}

}  // namespace paddock::cli
