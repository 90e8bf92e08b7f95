#include "jail/cgroups.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <ctime>

#include "base/crypto.h"
#include "base/files.h"

namespace paddock::jail {
namespace {

constexpr std::string_view group_prefix = "paddock-jail-";
constexpr std::int64_t cpu_period_us = 100000;

Strings words_in(const std::string& file, std::string_view separators = " \n") {
  const auto text = read_file(file, 1U << 24U);
  return text ? split(*text, separators) : Strings();
}

std::int64_t counter_in(const std::string& file, std::string_view name) {
  const Strings words = file.empty() ? Strings() : words_in(file);
  const auto found = std::find(words.begin(), words.end(), name);
  return words.end() - found > 1 ? parse_number(found[1]).value_or(0) : 0;
}

// The folder of this process's cgroup in the v1 hierarchy of `controller`, or with "" in v2.
std::optional<std::string> own_folder(const std::string& controller) {
  std::string own;
  for (const std::string& line : words_in("/proc/self/cgroup", "\n")) {
    const size_t first = line.find(':');
    const size_t second = line.find(':', first + 1);
    const Strings names = split(line.substr(first + 1, second - first - 1), ",");
    if (controller.empty() ? names.empty() : contains(names, controller))
      own = line.substr(second + 1);
  }
  for (const std::string& line : words_in("/proc/self/mountinfo", "\n")) {
    // ID PARENT DEVICE ROOT MOUNTPOINT ... TYPE SOURCE OPTIONS
    const Strings fields = split(line, " ");
    if (own.empty() || fields.size() < 10 || !is_within(own, fields[3])) continue;
    const std::string& type = fields[fields.size() - 3];
    if (controller.empty() ? type == "cgroup2"
                           : type == "cgroup" && contains(split(fields.back(), ","), controller)) {
      return fields[4] + own.substr(fields[3] == "/" ? 0 : fields[3].size());
    }
  }
  return std::nullopt;
}

// A group's name goes on with its launcher's pid, which means something in this namespace alone.
std::string prefix_here() {
  struct stat info{};
  stat("/proc/self/ns/pid", &info);
  return fmt::format("{}{}-", group_prefix, info.st_ino);
}

bool has_lost_its_launcher(const std::string& name) {
  const std::string prefix = prefix_here();
  if (!name.starts_with(prefix)) return false;
  const size_t end = name.find('-', prefix.size());
  const auto pid = parse_number(name.substr(prefix.size(), end - prefix.size()));
  return pid && !exists(fmt::format("/proc/{}", *pid));
}

// A group with a process in it cannot be removed, and a young one may be about to get its first.
void remove_abandoned(const std::string& folder) {
  for (const std::string& name : list_folder(folder)) {
    const std::string path = join_path(folder, name);
    struct stat info{};
    if (name.starts_with(group_prefix) && stat(path.c_str(), &info) == 0 &&
        (std::time(nullptr) - info.st_mtime > 60 || has_lost_its_launcher(name))) {
      rmdir(path.c_str());
    }
  }
}

Result<std::string> make_group(const std::string& parent, const std::string& name,
                               JailGroup& group) {
  std::string folder = join_path(parent, name);
  if (contains(group.folders, folder)) return folder;
  if (mkdir(folder.c_str(), 0755) != 0) return os_error("cannot create the cgroup {}", folder);
  group.folders.push_back(folder);
  return folder;
}

// A jail can make no PID namespace, so only its init is number 1 in its innermost.
bool is_an_init(const std::string& pid) {
  const Strings lines = words_in("/proc/" + pid + "/status", "\n");
  return std::ranges::any_of(lines, [](const std::string& line) {
    return line.starts_with("NSpid:") && line.ends_with("\t1");
  });
}

std::string side_group_of(const std::string& freezer) {
  return parent_of(freezer) + "-init";
}

std::string how_to_get_cgroups() {
  if (own_folder("memory")) return "this host has cgroup v1, where only root can set limits";
  if (!exists("/run/systemd/system"))
    return "Paddock has no cgroup v2 of its own, and no systemd to ask";
  return "systemd did not delegate that controller; `paddock doctor` has the fix";
}

}  // namespace

void JailGroup::remove() const {
  for (const std::string& folder : folders) rmdir(folder.c_str());
}

std::int64_t JailGroup::memory_kills() const {
  return counter_in(memory_events, "oom_kill");
}

std::int64_t JailGroup::refused_forks() const {
  return counter_in(pids_events, "max");
}

bool JailGroup::set_frozen(bool frozen) const {
  const bool v2 = freezer.ends_with("cgroup.freeze");
  const char* v1_state = frozen ? "FROZEN" : "THAWED";
  const char* v2_state = frozen ? "1" : "0";
  return !freezer.empty() && write_existing(freezer, v2 ? v2_state : v1_state);
}

bool JailGroup::has_frozen() const {
  if (!freezer.ends_with("cgroup.freeze")) return words_in(freezer) == Strings{"FROZEN"};
  return counter_in(parent_of(freezer) + "/cgroup.events", "frozen") == 1;
}

Status JailGroup::let_init_out() const {
  const Strings members = words_in(parent_of(freezer) + "/cgroup.procs");
  const auto init = std::ranges::find_if(members, is_an_init);
  // It has ended, or a daemon has died with it outside.
  if (init == members.end()) return done;
  const std::string side = side_group_of(freezer);
  if (mkdir(side.c_str(), 0755) != 0 && errno != EEXIST)
    return os_error("cannot create the cgroup {}", side);
  return write_existing(side + "/cgroup.procs", *init);
}

void JailGroup::take_init_back() const {
  if (freezer.empty()) return;
  // Init may have started a command that the last daemon had sent, and that one others.
  const std::string side = side_group_of(freezer);
  for (int round = 0; round < 100 && rmdir(side.c_str()) != 0 && errno == EBUSY; ++round) {
    for (const std::string& pid : words_in(side + "/cgroup.procs"))
      ignore(write_existing(parent_of(freezer) + "/cgroup.procs", pid));
  }
}

JsonObject JailGroup::encode() const {
  return {{"folders", to_json(folders)},       {"memory_events", memory_events},
          {"pids_events", pids_events},        {"freezer", freezer},
          {"unenforced", to_json(unenforced)}, {"why", why}};
}

JailGroup JailGroup::decode(const Json& json) {
  return {strings_of(json, "folders"), text_of(json, "memory_events"), text_of(json, "pids_events"),
          text_of(json, "freezer"),    strings_of(json, "unenforced"), text_of(json, "why")};
}

Cgroups Cgroups::discover() {
  Cgroups cgroups;
  if (const auto folder = own_folder("")) cgroups.adopt_v2(*folder);
  // v1 cannot be delegated safely, so it is for root alone.
  for (const char* controller : {"memory", "cpu", "pids", "freezer"}) {
    const auto folder = own_folder(controller);
    if (folder && geteuid() == 0 && access(folder->c_str(), W_OK) == 0) {
      cgroups.places_.emplace(controller, Place{*folder});
    }
  }
  for (const char* controller : {"cpu", "cpuacct", "cpuset"}) {
    if (const auto folder = own_folder(controller)) cgroups.other_v1_folders_[controller] = *folder;
  }
  for (const auto& [controller, place] : cgroups.places_) remove_abandoned(place.folder);
  return cgroups;
}

void Cgroups::adopt_v2(const std::string& folder) {
  Strings offered = words_in(folder + "/cgroup.controllers");
  std::erase_if(offered, [](const std::string& name) {
    return name != "memory" && name != "cpu" && name != "pids";
  });
  if (offered.empty() || access(folder.c_str(), W_OK) != 0) return;
  // A cgroup that hands controllers down may hold no process. One shared with others is not ours.
  const std::string self = std::to_string(getpid());
  if (words_in(folder + "/cgroup.procs") == Strings{self}) {
    mkdir((folder + "/launcher").c_str(), 0755);
    ignore(write_existing(folder + "/launcher/cgroup.procs", self));
    for (const std::string& controller : offered) {
      ignore(write_existing(folder + "/cgroup.subtree_control", "+" + controller));
    }
  }
  for (const std::string& controller : words_in(folder + "/cgroup.subtree_control")) {
    places_[controller] = places_["freezer"] = {folder, true};
  }
}

Status Cgroups::apply(const std::string& limit, const Resources& resources, const std::string& name,
                      JailGroup& group) const {
  const auto place = places_.find(limit == "cpus" ? "cpu" : limit);
  if (place == places_.end()) return Error{how_to_get_cgroups()};
  const bool v2 = place->second.v2;
  ASSIGN(const std::string folder, make_group(place->second.folder, name, group));
  const auto set = [&](std::string_view file, std::int64_t value) {
    return write_existing(join_path(folder, file), std::to_string(value));
  };
  if (limit == "memory") {
    TRY(set(v2 ? "memory.max" : "memory.limit_in_bytes", resources.memory));
    const char* swap = v2 ? "memory.swap.max" : "memory.memsw.limit_in_bytes";
    if (exists(join_path(folder, swap))) TRY(set(swap, v2 ? 0 : resources.memory));
    group.memory_events = folder + (v2 ? "/memory.events" : "/memory.oom_control");
  } else if (limit == "pids") {
    // Init takes one, and the kernel has no more pids than this.
    TRY(set("pids.max", std::min<std::int64_t>(resources.pids, (1 << 22) - 1) + 1));
    group.pids_events = folder + "/pids.events";
  } else if (limit == "cpus") {
    const std::int64_t quota =
        std::max<std::int64_t>(1000, resources.millicpus * cpu_period_us / 1000);
    TRY(set(v2 ? "cpu.max" : "cpu.cfs_quota_us", quota));
  } else {
    group.freezer = folder + (v2 ? "/cgroup.freeze" : "/freezer.state");
  }
  return done;
}

Result<JailGroup> Cgroups::create(const Resources& resources) const {
  JailGroup group;
  const std::string name = fmt::format("{}{}-{}", prefix_here(), getpid(), hex(random_bytes(6)));
  const std::map<std::string, std::int64_t> limits{
      {"memory", resources.memory}, {"cpus", resources.millicpus}, {"pids", resources.pids}};
  for (const auto& [limit, value] : limits) {
    const Status applied = value > 0 ? apply(limit, resources, name, group) : done;
    if (applied) continue;
    if (contains(resources.required, limit)) {
      group.remove();
      return applied.error().within("cannot enforce limits." + limit);
    }
    group.unenforced.push_back("limits." + limit);
    group.why = applied.error().message;
  }
  ignore(apply("freezer", resources, name, group));
  return group;
}

void Cgroups::show(const JailGroup& group, std::vector<Mount>& mounts) const {
  const std::string top = "/sys/fs/cgroup";
  const auto is_in_the_way = [&](const Mount& mount) {
    return mount.target != "/" && (is_within(top, mount.target) || is_within(mount.target, top));
  };
  if (std::ranges::any_of(mounts, is_in_the_way)) return;
  StringMap own;  // by controller
  for (const auto& [controller, place] : places_) {
    for (const std::string& folder : group.folders) {
      if (controller == "freezer" || folder != join_path(place.folder, name_of(folder))) continue;
      if (place.v2) {
        mounts.push_back({Mount::Kind::Bind, top, folder});
        return;
      }
      own[controller] = folder;
    }
  }
  for (const auto& [controller, folder] : own)
    mounts.push_back({Mount::Kind::Bind, join_path(top, controller), folder});
  // Java heeds no v1 limit unless these are in the list of mounts too. Where the jail has no group
  // of its own in one, an empty folder covers it.
  for (const auto& [controller, folder] : other_v1_folders_) {
    if (!own.contains("memory") || own.contains(controller)) continue;
    mounts.push_back({Mount::Kind::Bind, join_path(top, controller), folder});
    mounts.push_back({Mount::Kind::Tmpfs, join_path(top, controller)});
  }
}

}  // namespace paddock::jail
