#include "backup/backup.h"

#include <fcntl.h>
#include <pwd.h>
#include <unistd.h>

#include <cstdio>
#include <set>

#include "backup/tree_writer.h"
#include "base/async.h"
#include "base/backup_lock.h"
#include "base/files.h"
#include "base/log.h"
#include "generated/version.h"
#include "store/database.h"
#include "store/database_copy.h"

namespace paddock::backup {
namespace {

constexpr size_t piece_bytes = 4 * mib;

// Decides what of a state folder is taken, and copies its databases while they are in use.
class Selection {
 public:
  using Choice = TreeWriter::Choice;

  Selection(std::string state, std::string scratch)
      : state_(std::move(state)), scratch_(std::move(scratch)) {}

  // Fixes the moment of the backup.
  Status copy_database() {
    TRY(store::copy_database(state_ + "/paddock.db", database_copy()));
    ASSIGN(const auto copy, store::Database::open("file:" + percent_encode(database_copy())));
    return copy->query("SELECT id FROM sandboxes", {},
                       [&](const store::Row& row) { sandboxes_.insert(row.text(0)); });
  }

  Result<Choice> choose(const std::string& path) const {
    const Strings parts = split(path, "/");
    if (parts.size() == 1) return choose_at_top(path);
    if (parts.size() > 3) return Choice();
    if (parts[0] == "content") return choose_in_content(path, parts);
    if (parts[0] != "sandboxes" && parts[0] != "layers") return Choice();
    if (parts.size() == 2) return Choice{sandboxes_.contains(parts[1])};
    // What lies over a snapshot is taken as its layers, whether or not this process sees it
    // mounted.
    const bool is_view = parts[0] == "sandboxes" &&
                         exists(fmt::format("{}/layers/{}/{}", state_, parts[1], parts[2]));
    if (is_view && geteuid() != 0)
      return fail(Fault::Denied, "only root can read sandboxes that lie over a snapshot");
    return Choice{!is_cache(path), !is_view};
  }

  std::int64_t count_sandboxes() const { return std::ssize(sandboxes_); }

 private:
  std::string database_copy() const { return scratch_ + "/paddock.db"; }
  // These go by inode numbers.
  static bool is_cache(const std::string& path) { return path.ends_with(".cache"); }

  Choice choose_at_top(const std::string& name) const {
    if (name == "paddock.db") return {.stand_in = database_copy()};
    const bool is_passing =
        name.ends_with(".lock") || contains(Strings{"kept", "paddock.db-reserve", "paddock.db-shm",
                                                    "paddock.db-wal", "pool", "transfers"},
                                            name);
    return {!is_passing};
  }

  Result<Choice> choose_in_content(const std::string& path, const Strings& parts) const {
    const std::string& name = parts.back();
    if (name != "objects.db") {
      return Choice{!name.starts_with("objects.db") && !is_cache(name) &&
                    !contains(Strings{"drafts", "keeper", "reserve"}, name)};
    }
    const std::string copy = scratch_ + "/objects.db";
    unlink(copy.c_str());
    TRY(store::copy_database(join_path(state_, path), copy));
    return Choice{.stand_in = copy};
  }

  std::string state_;
  std::string scratch_;
  std::set<std::string> sandboxes_;
};

Result<Made> write_backup(const std::string& state, const std::string& scratch, const Fd& file) {
  ASSIGN(const Fd top, open_file(state, O_RDONLY | O_DIRECTORY));
  struct stat info{};
  if (fstat(top.get(), &info) != 0) return os_error("cannot examine {}", state);
  TRY(lock_for_backup(top));
  const passwd* user = getpwuid(info.st_uid);
  const Label label{version, format_time(now_ms()), user != nullptr ? user->pw_name : ""};
  Selection selection(state, scratch);
  TRY(selection.copy_database());

  store::FrameWriter frames(file.get());
  TRY(write_all(file.get(), magic));
  TRY(frames.add(label_frame, to_text(contract::encode(label))));
  store::Packer packer(piece_frame, piece_bytes,
                       std::bind_front(&store::FrameWriter::add, &frames));
  TreeWriter tree(packer, {info.st_uid, info.st_gid},
                  std::bind_front(&Selection::choose, &selection));
  TRY(tree.write(top));
  TRY(packer.flush());
  TRY(frames.add(end_frame, ""));
  if (fsync(file.get()) != 0) return os_error("cannot write to the disk");
  return Made{selection.count_sandboxes(), tree.files(), lseek(file.get(), 0, SEEK_CUR),
              tree.left_out()};
}

}  // namespace

Result<Made> make_backup(const std::string& state, const std::string& file) {
  ASSIGN(const std::string source, real_path(state));
  if (access((source + "/paddock.db").c_str(), R_OK) != 0)
    return os_error("cannot read {}/paddock.db", source);
  ASSIGN(const std::string place, real_path(parent_of(join_path(".", file))));
  if (is_within(place, source))
    return fail(Fault::Invalid, "put the backup outside the state folder, {}", source);
  if (exists(file)) return fail(Fault::Conflict, "{} exists already", file);

  std::string scratch = join_path(place, name_of(file) + ".partial-XXXXXX");
  if (mkdtemp(scratch.data()) == nullptr) return os_error("cannot write in {}", place);
  const Cleanup tidy([&] { ignore(remove_tree(scratch)); });
  const std::string draft = scratch + "/backup";
  ASSIGN(const Fd output, open_file(draft, O_WRONLY | O_CREAT | O_EXCL, 0600));
  ASSIGN(Made made, write_backup(source, scratch, output));
  ASSIGN(const Fd folder, open_file(place, O_RDONLY | O_DIRECTORY));
  if (exists(file)) return fail(Fault::Conflict, "{} exists already", file);
  if (rename(draft.c_str(), file.c_str()) != 0 || fsync(folder.get()) != 0)
    return os_error("cannot write {}", file);
  return made;
}

}  // namespace paddock::backup
