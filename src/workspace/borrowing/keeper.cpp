#include "workspace/borrowing/keeper.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <map>

#include "base/crypto.h"
#include "base/files.h"
#include "base/log.h"
#include "base/process.h"
#include "base/units.h"
#include "base/unix_socket.h"
#include "workspace/access.h"
#include "workspace/tree.h"

namespace paddock::workspace {
namespace {

using Kept = PackKeeper::Kept;

// Unlike SIGIO, it does nothing to a process that does not expect it.
constexpr int lease_signal = SIGURG;
constexpr int look_again_ms = 500;

bool take_lease(const Fd& file) {
  return fcntl(file.get(), F_SETSIG, lease_signal) == 0 &&
         fcntl(file.get(), F_SETLEASE, F_RDLCK) == 0;
}

Strings held_files(const std::string& state_folder) {
  Strings paths;
  for (const std::string& owner : list_folder(state_folder + "/content")) {
    const std::string folder = fmt::format("{}/content/{}/borrowed", state_folder, owner);
    for (const std::string& name : list_folder(folder)) {
      if (name.ends_with(".pack") || name.ends_with(".idx"))
        paths.push_back(join_path(folder, name));
    }
  }
  return paths;
}

class Leases {
 public:
  // Where no lease is to be had, a copy does as well.
  void take_over(const std::string& path) {
    auto file = open_pack_file(path);
    if (!file) return;
    take_lease(*file);
    leases_[path] = {std::move(*file)};
  }

  Kept keep(const std::string& path) {
    if (const auto found = leases_.find(path);
        found != leases_.end() && identity_of(found->second.file) == identity_of(path)) {
      if (!found->second.is_unbroken()) return Kept::No;
      return std::exchange(found->second.was_asked_about, true) ? Kept::AllAlong : Kept::FromNow;
    }
    leases_.erase(path);
    auto file = open_pack_file(path);
    if (!file || !take_lease(*file)) return Kept::No;
    leases_[path] = {std::move(*file), true};
    return Kept::FromNow;
  }

  // The writer goes on when the lease's file is closed, or else after fs.lease-break-time.
  void answer_breaks() {
    for (auto next = leases_.begin(); next != leases_.end();) {
      auto& [path, lease] = *next;
      next = !lease.is_unbroken() && save(path, lease) ? leases_.erase(next) : std::next(next);
    }
  }

 private:
  struct Lease {
    Fd file;
    bool was_asked_about = false;
    bool has_failed = false;
    bool is_unbroken() const { return fcntl(file.get(), F_GETLEASE) == F_RDLCK; }
  };

  static bool save(const std::string& path, Lease& lease) {
    if (identity_of(lease.file) != identity_of(path)) return true;
    const Status copied = replace_with_copy(path, lease.file);
    if (!copied && !std::exchange(lease.has_failed, true))
      log_line(copied.error().within("a pack that checkpoints need is being written").message);
    return static_cast<bool>(copied);
  }

  std::map<std::string, Lease> leases_;
};

bool has_a_jail(const StateFolder& state) {
  return std::ranges::any_of(list_folder(state.sandboxes()), [&](const std::string& id) {
    return is_served(state.init_socket(id));
  });
}

Status keep_packs(const std::string& state_folder) {
  if (!is_folder(state_folder)) return fail("the state folder has gone");
  ASSIGN(const StateFolder state, StateFolder::at(state_folder));
  ASSIGN(const Fd breaks, catch_signals({lease_signal, SIGPIPE}));
  prctl(PR_SET_NAME, "paddock-keeper");
  raise_descriptor_limit();
  Leases leases;
  for (const std::string& path : held_files(state_folder)) leases.take_over(path);
  // The keeper of an earlier daemon leaves when this changes. On a full disk it stays, and no harm.
  const std::string post = state_folder + "/content/keeper";
  const std::string own_mark = hex(random_bytes(8));
  const bool is_posted = static_cast<bool>(replace_file(post, own_mark));
  const auto is_needed_alone = [&] {
    const auto mark = read_file(post, kib);
    return !(is_posted && mark && *mark != own_mark) && has_a_jail(state);
  };

  std::array<pollfd, 2> inputs{{{breaks.get(), POLLIN, 0}, {STDIN_FILENO, POLLIN, 0}}};
  auto& [signals, daemon] = inputs;
  for (leases.answer_breaks(); daemon.fd >= 0 || is_needed_alone();) {
    const int ready = poll(inputs.data(), inputs.size(), look_again_ms);
    signalfd_siginfo taken{};
    if (signals.revents != 0) ignore(read(breaks.get(), &taken, sizeof taken));
    if (ready <= 0 || signals.revents != 0) leases.answer_breaks();
    if (daemon.revents == 0) continue;
    const auto path = receive_framed(daemon.fd);
    if (!path || !send_framed(daemon.fd, std::string(1, static_cast<char>(leases.keep(*path)))))
      daemon.fd = -1;
  }
  return done;
}

Status copy_whole(const Fd& from, const std::string& path) {
  ASSIGN(const Fd to, open_file(path, O_WRONLY | O_CREAT | O_EXCL, 0600));
  struct stat info{};
  if (fstat(from.get(), &info) != 0) return os_error("cannot examine it");
  // So that a disk without the room is not filled first.
  if (fallocate(to.get(), 0, 0, info.st_size) != 0 && (errno == ENOSPC || errno == EDQUOT))
    return os_error("cannot copy it");
  for (off_t at = 0; at < info.st_size;) {
    const ssize_t count = sendfile(to.get(), from.get(), &at, info.st_size - at);
    if (count < 0) return os_error("cannot copy it");
    if (count == 0) return fail("it was cut short");
  }
  return fsync(to.get()) == 0 ? Status(done) : os_error("cannot copy it");
}

}  // namespace

int run_pack_keeper(const std::string& state_folder) {
  const Status kept = keep_packs(state_folder);
  if (!kept) log_line(kept.error().within("cannot keep git's packs").message);
  return kept ? 0 : 1;
}

bool can_be_leased(const Fd& file) {
  return take_lease(file) && fcntl(file.get(), F_SETLEASE, F_UNLCK) == 0;
}

Result<Fd> open_pack_file(const std::string& path) {
  ASSIGN(const Fd folder, open_without_links(AT_FDCWD, parent_of(path), O_PATH | O_DIRECTORY));
  ASSIGN(const Access file, Access::to_file(folder.get(), name_of(path)));
  return duplicate(file.get());
}

Status replace_with_copy(const std::string& path, const Fd& file) {
  const std::string copy = fmt::format("{}.{}", path, hex(random_bytes(8)));
  Status copied = copy_whole(file, copy);
  if (copied && rename(copy.c_str(), path.c_str()) != 0) copied = os_error("cannot replace it");
  if (!copied) {
    unlink(copy.c_str());
    return copied;
  }
  ASSIGN(const Fd folder, open_file(parent_of(path), O_RDONLY | O_DIRECTORY));
  return fsync(folder.get()) == 0 ? Status(done) : os_error("cannot write to the disk");
}

PackKeeper::PackKeeper(const StateFolder& state) : state_folder_(state.path()) {
  if (const Strings paths = held_files(state_folder_); !paths.empty()) keep(paths.front());
}

PackKeeper::~PackKeeper() {
  if (process_) process_->let_go();
}

Result<std::string> PackKeeper::ask(const std::string& path) {
  if (!process_) {
    ASSIGN(Child started, Child::start(pack_keeper_role, state_folder_));
    process_.emplace(std::move(started));
  }
  TRY(process_->send(path));
  return process_->receive();
}

PackKeeper::Kept PackKeeper::keep(const std::string& path) {
  const std::lock_guard lock(mutex_);
  // One that has died gets a successor.
  for (int tries = 0; tries < 2; ++tries) {
    if (const auto answer = ask(path); answer && answer->size() == 1)
      return static_cast<Kept>(answer->front());
    process_.reset();
  }
  return Kept::No;
}

}  // namespace paddock::workspace
