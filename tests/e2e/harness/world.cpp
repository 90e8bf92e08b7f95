#include "e2e/harness/world.h"

#include <pwd.h>
#include <sched.h>
#include <sys/capability.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/files.h"
#include "base/keyring.h"
#include "base/text.h"

namespace paddock::e2e {
namespace {

constexpr uid_t ordinary_user = 4242;

// A user other than root gets the right to set the world up from a user namespace, and hands it to
// the scripts that do so as ambient capabilities.
Status enter_user_namespace() {
  const std::string uid_map = fmt::format("{0} {0} 1", geteuid());
  const std::string gid_map = fmt::format("{0} {0} 1", getegid());
  if (unshare(CLONE_NEWUSER) != 0) return os_error("cannot create a user namespace");
  TRY(write_existing("/proc/self/setgroups", "deny"));
  TRY(write_existing("/proc/self/uid_map", uid_map));
  TRY(write_existing("/proc/self/gid_map", gid_map));
  cap_t all = cap_from_text("=eip");
  const int set = cap_set_proc(all);
  cap_free(all);
  for (cap_value_t capability = 0; capability < cap_max_bits(); ++capability) {
    cap_set_ambient(capability, CAP_SET);
  }
  if (set != 0) return os_error("cannot keep the capabilities");
  return done;
}

// As root, each test gets a cgroup beneath the present one. It bounds the fork bombs and memory
// hogs from outside, and holds whatever the killed launchers leave.
Strings make_cgroups(const std::string& name) {
  Strings groups;
  const StringMap bounds{{"pids.max", "3000"}, {"memory.limit_in_bytes", "4G"}};
  const auto own = read_file("/proc/self/cgroup", 65536);
  for (const std::string& line : split(own ? *own : "", "\n")) {
    const Strings fields = split(line, ":");
    if (fields.size() != 3 ||
        !contains(Strings{"memory", "pids", "cpu", "cpu,cpuacct", "freezer"}, fields[1]))
      continue;
    const std::string folder = join_path("/sys/fs/cgroup/" + fields[1] + fields[2], name);
    if (mkdir(folder.c_str(), 0755) != 0) continue;
    groups.push_back(folder);
    for (const auto& [file, value] : bounds) ignore(write_existing(join_path(folder, file), value));
  }
  return groups;
}

// A frozen process cannot be killed, and would keep its PID namespace from ending.
void thaw_cgroups(const std::string& folder) {
  ignore(write_existing(folder + "/freezer.state", "THAWED"));
  for (const std::string& name : list_folder(folder)) {
    if (is_folder(join_path(folder, name))) thaw_cgroups(join_path(folder, name));
  }
}

void remove_cgroup(const std::string& folder) {
  for (const std::string& name : list_folder(folder)) {
    if (is_folder(join_path(folder, name))) remove_cgroup(join_path(folder, name));
  }
  rmdir(folder.c_str());
}

// Runs `work` in a child process, which hands back its error's message.
Status in_child(const std::function<Status()>& work) {
  ASSIGN(auto said, make_pipe());
  const pid_t child = fork();
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    const Status outcome = work();
    if (!outcome) ignore(write_all(said.write.get(), outcome.error().message));
    _exit(outcome ? 0 : 1);
  }
  said.write = Fd();
  ASSIGN(const int code, wait_for(child));
  if (code == 0) return done;
  ASSIGN(const std::string message, read_all(said.read.get(), 4096));
  return message.empty() ? fail("the test's world ended with {}", code) : fail("{}", message);
}

Status enter_world(const Strings& cgroups) {
  for (const std::string& group : cgroups) TRY(write_existing(group + "/cgroup.procs", "0"));
  if (unshare(CLONE_NEWNS | CLONE_NEWNET) != 0 ||
      mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0 ||
      mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, nullptr) != 0) {
    return os_error("cannot create the test's namespaces");
  }
  return done;
}

// A daemon that is killed while a jail runs leaves its key, which is named after its state folder.
void remove_keys(uid_t owner, const std::string& scratch) {
  ignore(in_child([&]() -> Status {
    if (setuid(owner) != 0) return os_error("cannot become user {}", owner);
    ASSIGN(const std::string keys, read_file("/proc/keys", SIZE_MAX));
    for (const std::string& line : split(keys, "\n")) {
      const size_t name = line.find("paddock:" + scratch + "/");
      if (name != std::string::npos)
        remove_from_keyring(line.substr(name, line.rfind(": ") - name));
    }
    return done;
  }));
}

}  // namespace

Result<int> wait_for(pid_t child) {
  if (child < 0) return os_error("cannot fork");
  int status = 0;
  for (pid_t ended = 0; ended != child;) {
    ended = wait(&status);
    if (ended < 0) return os_error("cannot wait");
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

Status visit_world(bool as_root, const std::function<Status(const World&)>& inside,
                   const std::function<void(const World&)>& afterwards) {
  const bool am_root = geteuid() == 0;
  World world;
  world.uid = am_root && !as_root ? ordinary_user : geteuid();
  world.gid = am_root && !as_root ? ordinary_user : getegid();
  // Not /tmp: that may be a tmpfs, which older kernels cannot idmap.
  world.scratch = "/var/tmp/paddock-test.XXXXXX";
  if (mkdtemp(world.scratch.data()) == nullptr) return os_error("cannot create {}", world.scratch);
  const Strings cgroups = make_cgroups(name_of(world.scratch));
  world.has_cgroups = as_root && cgroups.size() == 4;

  // A process can make only one PID namespace, so each world has a parent of its own.
  Status outcome = in_child([&]() -> Status {
    if (!am_root) TRY(enter_user_namespace());
    if (unshare(CLONE_NEWPID) != 0) return os_error("cannot create a PID namespace");
    return in_child([&]() -> Status {
      TRY(enter_world(cgroups));
      Status ran = inside(world);
      // From a namespace's PID 1, this reaches that namespace alone. No daemon freezes any more.
      if (getpid() == 1) kill(-1, SIGKILL);
      for (const std::string& group : cgroups) thaw_cgroups(group);
      return ran;
    });
  });
  afterwards(world);
  // The keyring of a user namespace goes with it. A test's service runs as "daemon".
  if (am_root) remove_keys(world.uid, world.scratch);
  if (const passwd* service = as_root ? getpwnam("daemon") : nullptr)
    remove_keys(service->pw_uid, world.scratch);
  for (const std::string& group : cgroups) remove_cgroup(group);
  // The world's mounts have gone with it, so this cannot reach into the source tree.
  TRY(remove_tree(world.scratch));
  return outcome;
}

}  // namespace paddock::e2e
