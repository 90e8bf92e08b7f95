#include "workspace/branch_delivery.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <climits>
#include <cstdio>

#include "base/files.h"
#include "base/process.h"
#include "base/spool.h"
#include "workspace/git.h"
#include "workspace/restore.h"
#include "workspace/tree.h"

namespace paddock::workspace {
namespace {

constexpr size_t max_git_answer = 256 * mib;

Result<std::string> repository_of_project(const std::string& project) {
  if (auto outside = repository_outside(project)) return *outside;
  std::string folder = join_path(project, ".git");
  if (!read_link(folder) && is_git_folder(folder)) return folder;
  return fail("{} is not the top of a git repository; name one with --project", project);
}

std::string first_line_of(const std::string& file) {
  const auto text = read_plain_file(file, PATH_MAX);
  return text ? std::string(trim(*text)) : "";
}

Status pour_range(int file, std::uint64_t from, std::uint64_t size, size_t overlap,
                  const Sink& sink) {
  for (std::uint64_t at = 0; at < size; at += mib) {
    ASSIGN(const std::string piece,
           read_part(file, from + at, std::min<std::uint64_t>(size - at, mib + overlap)));
    TRY(sink(piece));
  }
  return done;
}

// Creates the folders that are missing.
Result<Fd> open_folder_of_ref(const std::string& repository, const std::string& ref) {
  ASSIGN(Fd folder, open_without_links(AT_FDCWD, repository, O_PATH | O_DIRECTORY));
  for (const std::string& name : split(parent_of(ref), "/")) {
    mkdirat(folder.get(), name.c_str(), 0777);
    ASSIGN(folder, open_without_links(folder.get(), name, O_PATH | O_DIRECTORY));
  }
  return folder;
}

}  // namespace

bool is_object_id(std::string_view text) {
  return (text.size() == 40 || text.size() == 64) &&
         text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

Result<BranchDelivery> BranchDelivery::prepare(const std::string& project, std::string branch,
                                               std::string scratch) {
  BranchDelivery delivery;
  ASSIGN(delivery.repository_, repository_of_project(project));
  delivery.branch_ = std::move(branch);
  delivery.scratch_ = std::move(scratch);
  TRY(delivery.make_scratch(project));
  const std::string& name = delivery.branch_;
  if (name.starts_with('-') || name == "HEAD" ||
      !delivery.run_git({"check-ref-format", "refs/heads/" + name}))
    return fail(Fault::Invalid, "\"{}\" is no name for a branch", name);
  TRY(delivery.check_not_in_use());
  ASSIGN(delivery.before_, delivery.read_branch());
  return delivery;
}

Status BranchDelivery::make_scratch(const std::string& project) const {
  std::string format = "sha1";
  for (const GitSetting& setting : read_git_config(repository_ + "/config")) {
    if (setting.key == "extensions.objectformat") format = setting.value;
    if (setting.key == "extensions.refstorage" && setting.value != "files")
      return fail("the project keeps its refs as {}, which Paddock cannot write", setting.value);
  }
  TRY(run_git({"init", "--bare", "--template=", "--object-format=" + format}));
  TRY(replace_file(scratch_ + "/objects/info/alternates", repository_ + "/objects\n"));
  TRY(remove_tree(scratch_ + "/refs"));
  for (const char* name : {"refs", "packed-refs", "shallow"}) {
    if (symlink(join_path(repository_, name).c_str(), join_path(scratch_, name).c_str()) != 0)
      return os_error("cannot prepare {}", scratch_);
  }
  const std::string own = follow_git_pointer(project + "/.git").value_or(repository_);
  const std::string detached = first_line_of(own + "/HEAD");
  return is_object_id(detached) ? replace_file(scratch_ + "/HEAD", detached + "\n") : done;
}

Result<Fd> BranchDelivery::run_git(Strings arguments, int input) const {
  const std::string command = arguments.front();
  arguments.insert(arguments.begin(), "git");
  const StringMap environment{
      {"GIT_DIR", scratch_}, {"GIT_CONFIG_NOSYSTEM", "1"}, {"GIT_NO_REPLACE_OBJECTS", "1"}};
  ASSIGN(Fd output, make_spool(scratch_));
  ASSIGN(const Fd errors, make_spool(scratch_));
  ASSIGN(const pid_t git,
         spawn_clean("git", arguments, environment, {input, output.get(), errors.get()}));
  if (int status = 0; waitpid(git, &status, 0) < 0 || status != 0) {
    ASSIGN(const std::string said, read_part(errors.get(), 0, 600));
    return fail("git {}: {}", command, printable(join(split(said, "\n"), "; ")));
  }
  lseek(output.get(), 0, SEEK_SET);
  return output;
}

Result<std::string> BranchDelivery::ask_git(Strings arguments, int input) const {
  ASSIGN(const Fd output, run_git(std::move(arguments), input));
  return read_all(output.get(), max_git_answer);
}

Strings BranchDelivery::over_new_commits(Strings arguments) const {
  arguments.insert(arguments.end(), {head_, "--not", "--all", "--"});
  return arguments;
}

Result<std::string> BranchDelivery::read_branch() const {
  const std::string ref = "refs/heads/" + branch_;
  ASSIGN(const std::string listing,
         ask_git({"for-each-ref", "--format=%(refname) %(objectname) %(symref)", "refs/heads"}));
  std::string found;
  for (const std::string& line : split(listing, "\n")) {
    const Strings fields = split(line, " ");
    if (fields.size() < 2 || (!is_within(fields[0], ref) && !is_within(ref, fields[0]))) continue;
    if (fields[0] != ref) return fail("{} is in the way of that branch", fields[0]);
    if (fields.size() > 2) return fail("{} is another name for {}", branch_, fields[2]);
    found = fields[1];
  }
  return found;
}

Status BranchDelivery::check_not_in_use() const {
  const std::string worktrees = repository_ + "/worktrees";
  Strings folders = list_folder(worktrees);
  for (std::string& name : folders) name = join_path(worktrees, name);
  folders.push_back(repository_);
  const Strings spellings{"ref: refs/heads/" + branch_, "refs/heads/" + branch_, branch_};
  for (const std::string& folder : folders) {
    for (const char* file :
         {"HEAD", "rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START"}) {
      if (contains(spellings, first_line_of(join_path(folder, file))))
        return fail("{} is checked out; name another branch, and merge that", branch_);
    }
  }
  return done;
}

Result<Strings> BranchDelivery::known_commits() const {
  ASSIGN(const std::string tips, ask_git({"rev-list", "--all", "--no-walk"}));
  ASSIGN(const std::string recent, ask_git({"rev-list", "--all", "--max-count=5000"}));
  return split(tips + recent, "\n");
}

Result<BranchDelivery::Arrival> BranchDelivery::receive(int pack, const std::string& head) {
  if (!is_object_id(head)) return fail("the copy's HEAD is no commit");
  head_ = head;
  TRY(run_git({"index-pack", "--stdin", "--strict"}, pack));
  ASSIGN(const std::string type, ask_git({"cat-file", "-t", head}));
  if (trim(type) != "commit") return fail("the copy's HEAD is no commit");
  // This fails if anything that they lead to is missing.
  TRY(run_git(over_new_commits({"rev-list", "--objects", "--quiet"})));

  ASSIGN(const std::string log, ask_git(over_new_commits({"log", "--reverse", "--format=%h %s"})));
  ASSIGN(
      const std::string names,
      ask_git(over_new_commits({"log", "--format=", "--name-only", "--no-renames", "-c", "-z"})));
  const Strings touched = split(names, std::string_view("\0", 1));
  const std::set<std::string> paths(touched.begin(), touched.end());
  const auto leads = [&](const std::string& from, const std::string& to) {
    return static_cast<bool>(run_git({"merge-base", "--is-ancestor", from, to}));
  };
  return Arrival{.commits = split(log, "\n"),
                 .paths = Strings(paths.begin(), paths.end()),
                 .is_contained = !before_.empty() && leads(head, before_),
                 .is_forward = before_.empty() || leads(before_, head)};
}

Result<Strings> BranchDelivery::find_in_files(
    const std::function<bool(std::string_view)>& matches) const {
  ASSIGN(const Fd objects, run_git(over_new_commits({"rev-list", "--objects"})));
  ASSIGN(const Fd contents,
         run_git({"cat-file", "--batch=%(objecttype) %(objectsize) %(rest)"}, objects.get()));
  std::set<std::string> found;
  for (std::uint64_t at = 0;;) {
    ASSIGN(std::string line, read_part(contents.get(), at, 2 * PATH_MAX));
    if (line.empty()) return Strings(found.begin(), found.end());
    const size_t end = line.find('\n');
    line = line.substr(0, end);
    const Strings fields = split(line, " ");
    const auto size = fields.size() > 1 ? parse_number(fields[1]) : std::nullopt;
    if (!size || end == std::string::npos) return fail("a commit has a path that is too long");
    const auto look = [&](std::string_view piece) -> Status {
      if (matches(piece)) found.emplace(trim(line.substr(line.find(fields[1]) + fields[1].size())));
      return done;
    };
    if (fields[0] == "blob") TRY(pour_range(contents.get(), at + end + 1, *size, kib, look));
    at += end + *size + 2;
  }
}

// They are packed anew, so that nothing comes along which the commits do not need.
Status BranchDelivery::deliver_objects() const {
  ASSIGN(const Fd objects, run_git(over_new_commits({"rev-list", "--objects"})));
  ASSIGN(const std::string any, read_part(objects.get(), 0, 1));
  if (any.empty()) return done;
  ASSIGN(const std::string name,
         ask_git({"pack-objects", "--quiet", scratch_ + "/pack"}, objects.get()));
  const Node file{.mode = 0444};
  // Git sees a pack once its index is there.
  const std::vector<Change> changes{{fmt::format("pack/pack-{}.pack", trim(name)), {}, file},
                                    {fmt::format("pack/pack-{}.idx", trim(name)), {}, file}};
  const Fetch fetch = [&](const Change& change, const Sink& sink) -> Status {
    ASSIGN(const Fd source, open_file(join_path(scratch_, name_of(change.path)), O_RDONLY));
    return pour_range(source.get(), 0, lseek(source.get(), 0, SEEK_END), 0, sink);
  };
  return write_changes(repository_ + "/objects", changes, fetch);
}

// The ref is written as git does it: into NAME.lock, which keeps git out, and is then renamed.
Status BranchDelivery::deliver() const {
  TRY(deliver_objects());
  const std::string ref = "refs/heads/" + branch_;
  ASSIGN(const Fd folder, open_folder_of_ref(repository_, ref));
  const std::string name = name_of(ref);
  const std::string lock = name + ".lock";
  const auto file = open_without_links(folder.get(), lock, O_WRONLY | O_CREAT | O_EXCL, 0666);
  if (!file) return file.error().within("cannot lock " + ref);
  const auto move = [&]() -> Status {
    ASSIGN(const std::string now, read_branch());
    if (now != before_) return fail("{} has just moved; try again", branch_);
    TRY(check_not_in_use());
    TRY(write_all(file->get(), head_ + "\n"));
    if (fsync(file->get()) != 0 ||
        renameat(folder.get(), lock.c_str(), folder.get(), name.c_str()) != 0)
      return os_error("cannot write {}", ref);
    return done;
  };
  Status moved = move();
  if (!moved) unlinkat(folder.get(), lock.c_str(), 0);
  return moved;
}

}  // namespace paddock::workspace
