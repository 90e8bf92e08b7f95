#include "backup/restore.h"

#include <fcntl.h>
#include <pwd.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "backup/tree_maker.h"
#include "base/async.h"
#include "base/files.h"
#include "base/spool.h"
#include "store/frames.h"
#include "store/restores.h"

namespace paddock::backup {
namespace {

constexpr size_t max_label_bytes = 64 * kib;
constexpr const char* staging_name = "restoring";

Result<Label> read_label(const Fd& file, store::FrameReader& frames) {
  ASSIGN(const std::string start, read_part(file.get(), 0, magic.size()));
  if (start.size() == magic.size() && start != magic && start.starts_with(any_magic))
    return fail(Fault::Invalid, "this release reads only version 1 of the format; upgrade Paddock");
  if (start != magic) return fail(Fault::Invalid, "it is not a Paddock backup");
  ASSIGN(const store::Frame frame, frames.next(max_label_bytes));
  if (frame.kind != label_frame) return fail(Fault::Invalid, "it has no label");
  return contract::parse<Label>(frame.bytes);
}

// Root makes a folder that is missing for the user who had it.
Result<Owner> prepare_folder(const std::string& state, const Label& label) {
  if (!exists(state)) {
    const bool is_root = geteuid() == 0;
    const passwd* user = is_root ? getpwnam(label.user.c_str()) : nullptr;
    if (is_root && user == nullptr)
      return fail(Fault::NotFound, "there is no user \"{}\" here; create {} for the daemon's user",
                  printable(label.user), state);
    TRY(make_private_folders(state));
    if (user != nullptr && chown(state.c_str(), user->pw_uid, user->pw_gid) != 0)
      return os_error("cannot give {} to {}", state, label.user);
  }
  struct stat info{};
  if (stat(state.c_str(), &info) != 0) return os_error("cannot examine {}", state);
  if (geteuid() != 0 && info.st_uid != geteuid())
    return fail(Fault::Denied, "{} belongs to another user", state);
  return Owner{info.st_uid, info.st_gid};
}

Status check_empty(const std::string& state) {
  for (const std::string& name : list_folder(state)) {
    if (name.ends_with(".lock") || name == staging_name || name == "lost+found") continue;
    return fail(Fault::Conflict, "{} is not empty; stop its daemon and move it away first", state);
  }
  return done;
}

// No daemon starts while this is held.
Result<Fd> keep_daemons_out(const std::string& state, Owner owner) {
  TRY(check_empty(state));
  if (chmod(state.c_str(), 0700) != 0) return os_error("cannot make {} private", state);
  ASSIGN(Fd lock, open_file(state + "/daemon.lock", O_RDWR | O_CREAT | O_NOFOLLOW, 0600));
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0)
    return fail(Fault::Conflict, "a daemon or another restore is using {}", state);
  if (fchown(lock.get(), owner.user, owner.group) != 0) return os_error("cannot lock {}", state);
  TRY(check_empty(state));
  return lock;
}

Status unpack_tree(const Fd& file, store::FrameReader& frames, const Fd& top, Owner owner) {
  TreeMaker tree(top, owner);
  const store::ItemSink take = std::bind_front(&TreeMaker::take, &tree);
  for (std::int64_t room = INT64_MAX;;) {
    ASSIGN(const store::Frame frame, frames.next(store::max_piece_bytes));
    if (frame.kind == end_frame) break;
    if (frame.kind != piece_frame) return fail(Fault::Invalid, "it has a piece of an unknown kind");
    TRY(store::unpack_piece(frame.bytes, room, take));
  }
  ASSIGN(const std::string rest, read_part(file.get(), frames.offset, 1));
  if (!rest.empty()) return fail(Fault::Invalid, "it goes on after its end");
  if (!tree.is_whole()) return fail(Fault::Invalid, "it is cut short");
  return done;
}

Status mark(const std::string& folder, const Label& label) {
  const std::string path = folder + "/paddock.db";
  if (!exists(path)) return fail(Fault::Invalid, "it holds no database");
  ASSIGN(const auto key, store::AuditKey::of_folder(folder));
  ASSIGN(const auto database, store::Database::open(path));
  return store::mark_restored(*database, key, label.time);
}

// The database goes last, so that it never names a file which is not there yet.
Status move_into_place(const Fd& staging, const std::string& state) {
  if (syncfs(staging.get()) != 0) return os_error("cannot write to the disk");
  Strings names = list_folder(path_of(staging));
  std::ranges::partition(names, [](const std::string& name) { return name != "paddock.db"; });
  for (const std::string& name : names) {
    if (renameat(staging.get(), name.c_str(), AT_FDCWD, join_path(state, name).c_str()) != 0)
      return os_error("cannot move {} into {}", printable(name), state);
  }
  return syncfs(staging.get()) == 0 ? Status(done) : os_error("cannot write to the disk");
}

}  // namespace

Result<Label> restore(const std::string& file, const std::string& state) {
  ASSIGN(const Fd input, open_file(file, O_RDONLY));
  store::FrameReader frames{std::bind_front(read_part, input.get()), magic.size()};
  auto label = read_label(input, frames);
  if (!label) return label.error().within(file);
  ASSIGN(const Owner owner, prepare_folder(state, *label));
  ASSIGN(const Fd lock, keep_daemons_out(state, owner));

  const std::string staging = join_path(state, staging_name);
  TRY(remove_tree(staging));
  TRY(make_private_folders(staging));
  const Cleanup tidy([&] { ignore(remove_tree(staging)); });
  ASSIGN(const Fd top, open_file(staging, O_RDONLY | O_DIRECTORY | O_NOFOLLOW));
  Status made = unpack_tree(input, frames, top, owner);
  if (made) made = mark(staging, *label);
  if (!made) return made.error().within(fmt::format("nothing was restored from {}", file));
  TRY(move_into_place(top, state));
  return label;
}

}  // namespace paddock::backup
