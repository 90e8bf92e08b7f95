#include "jail/layout.h"

#include <algorithm>
#include <map>

#include "base/address.h"
#include "base/files.h"
#include "jail/private_stores.h"

namespace paddock::jail {
namespace {

using Kind = Mount::Kind;

// The host's /etc holds tokens and proxy passwords that any user may read, so a jail gets only
// what programs need in order to run.
constexpr std::string_view etc_entries =
    "alternatives bash.bashrc chromium chromium.d debian_version fonts gai.conf gdb groff "
    "ImageMagick-* inputrc java java-* ld.so.cache ld.so.conf ld.so.conf.d locale.alias localtime "
    "lsb-release magic manpath.config maven/logging maven/m2.conf mime.types mono os-release perl "
    "php profile protocols python3 python3.* R services shells ssl/openssl.cnf "
    "terminfo texmf timezone vim crypto-policies nanorc vimrc virc pki/tls/openssl.cnf "
    "pki/tls/openssl.d matplotlibrc";

constexpr const char* java_store_file = "/etc/ssl/certs/java/cacerts";
// Where the programs of Fedora and RHEL look for authorities. GnuTLS and NSS read the last.
constexpr std::string_view fedora_bundles =
    "tls/cert.pem tls/certs/ca-bundle.crt tls/certs/ca-certificates.crt "
    "ca-trust/extracted/pem/tls-ca-bundle.pem ca-trust/source/anchors/paddock.pem";
constexpr std::string_view fedora_java_stores = "java/cacerts ca-trust/extracted/java/cacerts";
constexpr size_t max_mounts = 2000;

class Planner {
 public:
  Planner(const Spec& spec, const Layout& layout) : spec_(spec), layout_(layout) {}

  Result<std::vector<Mount>> plan() {
    add_system();
    add_devices();
    add_generated_files();
    for (const auto& [target, source] : layout_.served) add({Kind::Bind, target, source});
    const std::set<std::string>& writable = layout_.writable.paths;
    if (!is_within_any(layout_.home, {writable.begin(), writable.end()})) {
      add_own(layout_.home, layout_.home_source);
    }
    TRY(add_exposure(layout_.writable, true));
    for (const auto& [target, source] : layout_.own) add_own(target, source);
    TRY(add_exposure(layout_.readable, false));
    for (const auto& [target, source] : layout_.shown)
      add({Kind::Bind, target, source, false, true});
    if (!layout_.masked_source.empty())
      add({Kind::Bind, masked_folder, layout_.masked_source, false, true});
    for (const auto& [path, target] : layout_.links) add({Kind::Link, path, target});
    add_trust_stores();
    for (const std::string& path : layout_.guarded) guard(path);
    for (const auto& [path, pinned] : layout_.hidden) hide(path, pinned);
    for (const auto& [path, content] : layout_.stand_ins) stand_in(path, content);
    TRY(check_forbidden());
    if (!layout_.system.empty() && !spec_.superuser) TRY(fill_from_system(""));
    return in_order();
  }

 private:
  void add(Mount mount) { mounts_.insert_or_assign(mount.target, mount); }

  void add_own(const std::string& target, const std::string& source) {
    add({Kind::Bind, target, source, true, true});
  }

  void add_from_host(const std::string& path) {
    const auto real = real_path(path);
    // No file can be made in a folder of the host's, so the jail gets a folder of its own.
    const auto generated = layout_.files.lower_bound(path + "/");
    if (!real || (generated != layout_.files.end() && is_within(generated->first, path))) return;
    if (*real != path && is_within_any(*real, system_folders())) {
      add({Kind::Link, path, *real});
    } else {
      add({Kind::Bind, path, *real});
    }
  }

  bool has_own_root() const { return spec_.superuser && !layout_.system.empty(); }

  // Shows what the tree has in a folder, around the mounts that are planned.
  Status fill_from_system(const std::string& folder) {
    for (const std::string& name : list_folder(layout_.system + folder)) {
      const std::string path = fmt::format("{}/{}", folder, name);
      const std::string source = layout_.system + path;
      if (mounts_.contains(path) ||
          contains(Strings{"/dev", "/run", "/sys", "/etc/ssl/certs"}, path))
        continue;
      const auto next = mounts_.lower_bound(path + "/");
      const auto link = read_link(source);
      if (next == mounts_.end() || !is_within(next->first, path)) {
        add(link ? Mount{Kind::Link, path, *link} : Mount{Kind::Bind, path, source, false, true});
      } else if (!link) {
        TRY(fill_from_system(path));
      }
      if (mounts_.size() > max_mounts)
        return fail("the snapshot has too many files beside what the jail puts in {}", folder);
    }
    return done;
  }

  void add_hosts_system() {
    for (const std::string& folder : system_folders()) add_from_host(folder);
    const Strings present = list_folder("/etc");
    for (const std::string& entry : split(etc_entries, " ")) {
      if (!contains(entry, "*")) add_from_host("/etc/" + entry);
      if (!entry.ends_with('*')) continue;
      for (const std::string& name : present) {
        if (name.starts_with(entry.substr(0, entry.size() - 1))) add_from_host("/etc/" + name);
      }
    }
  }

  void add_system() {
    if (layout_.system.empty()) add_hosts_system();
    if (has_own_root()) {
      add_own("/", layout_.system);
      for (const char* folder : {"/dev", "/run"}) add({Kind::Tmpfs, folder, "", true});
    }
    add_from_host("/sys/devices/system/cpu");
    add({Kind::Proc, "/proc", "", true});
    for (const char* folder : {"/tmp", "/var/tmp", "/dev/shm"})
      add({Kind::Tmpfs, folder, "", true});
    add({Kind::Bind, jail_certificate_file, layout_.certificate_source});
    add({Kind::Bind, has_own_root() ? superuser_bundle_file : jail_bundle_file,
         layout_.bundle_source});
    if (!has_own_root() && exists(layout_.system + "/etc/pki/ca-trust")) add_fedoras_stores();
  }

  // The host's /etc/pki also holds private keys.
  void add_fedoras_stores() {
    for (const std::string& path : split(fedora_bundles, " "))
      add({Kind::Link, "/etc/pki/" + path, jail_bundle_file});
    if (layout_.java_store_source.empty()) return;
    for (const std::string& path : split(fedora_java_stores, " "))
      add({Kind::Link, "/etc/pki/" + path, java_store_file});
  }

  void add_devices() {
    for (const char* device :
         {"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}) {
      add({Kind::Device, device, device, true});
    }
    add({Kind::Terminals, "/dev/pts", "", true});
    add({Kind::Link, "/dev/ptmx", "pts/ptmx"});
    add({Kind::Link, "/dev/fd", "/proc/self/fd"});
    add({Kind::Link, "/dev/stdin", "/proc/self/fd/0"});
    add({Kind::Link, "/dev/stdout", "/proc/self/fd/1"});
    add({Kind::Link, "/dev/stderr", "/proc/self/fd/2"});
    add({Kind::Link, "/etc/mtab", "/proc/self/mounts"});
  }

  void add_generated_files() {
    const std::string gateway = Address::from_v4(gateway_address).text();
    add({Kind::File, "/etc/resolv.conf", fmt::format("nameserver {}\n", gateway)});
    add({Kind::File, "/etc/hosts",
         fmt::format("127.0.0.1 localhost\n::1 localhost\n127.0.1.1 {}\n{} paddock.internal\n",
                     spec_.hostname, gateway)});
    add({Kind::File, empty_file, ""});
    for (const auto& [path, content] : layout_.files) add({Kind::File, path, content});
    add({Kind::File, "/etc/hostname", spec_.hostname + "\n"});
    if (has_own_root()) return;
    add({Kind::File, "/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n"});
    add({Kind::File, "/etc/passwd",
         fmt::format("{}:x:{}:{}::{}:/bin/bash\nroot:x:0:0:root:/root:/bin/bash\n"
                     "nobody:x:65534:65534::/:/bin/false\n",
                     layout_.user, spec_.uid, spec_.gid, layout_.home)});
    add({Kind::File, "/etc/group",
         fmt::format("{}:x:{}:\nroot:x:0:\nnogroup:x:65534:\n", layout_.user, spec_.gid)});
  }

  // The deepest mount above the path, if there is one.
  const Mount* above(std::string path) const {
    while (path != "/") {
      path = parent_of(path);
      if (const auto found = mounts_.find(path); found != mounts_.end()) return &found->second;
    }
    return nullptr;
  }

  // Whether the mount shows a host folder at its own place.
  static bool mirrors_host(const Mount* mount) {
    return mount != nullptr && mount->kind == Kind::Bind && mount->source == mount->target;
  }

  Status add_exposure(const Exposure& exposure, bool writable) {
    for (const std::string& path : exposure.paths) {
      if (is_within_any(path, {"/proc", "/dev/pts"}) ||
          contains(Strings{"/", "/dev", "/etc", "/run", "/sys", "/var"}, path) ||
          is_within(path, "/run/user")) {
        return fail(Fault::Invalid, "{} cannot be shown to a jail; name a folder further down",
                    path);
      }
      const Mount* outer = above(path);
      if (mounts_.contains(path) ? mirrors_host(&mounts_.at(path)) && !writable
                                 : mirrors_host(outer) && (outer->writable || !writable)) {
        continue;
      }
      add({Kind::Bind, path, path, writable, !is_within(path, "/etc")});
    }
    for (const auto& [link, target] : exposure.links) {
      if (!mounts_.contains(link)) add({Kind::Link, link, target});
    }
    return done;
  }

  // Java and Python's certifi heed no variable, so their own lists of authorities are covered.
  // Those that the agent can write are not, because a mount point could be neither upgraded nor
  // deleted.
  void add_trust_stores() {
    const auto cover = [&](const std::string& path, const std::string& source) {
      const Mount* outer = above(path);
      if (mirrors_host(outer) && !outer->writable) add({Kind::Bind, path, source});
    };
    const PrivateStores stores = find_private_stores(layout_.readable.paths);
    for (const std::string& path : stores.pem) cover(path, layout_.bundle_source);
    if (layout_.java_store_source.empty() || has_own_root()) return;
    for (const std::string& path : stores.java) cover(path, layout_.java_store_source);
    // Where the profile shows the host's /etc/ssl, no mount point can be made in it.
    const auto on_host = real_path(java_store_file);
    if (!mirrors_host(above(java_store_file)) || (on_host && *on_host == java_store_file)) {
      add({Kind::Bind, java_store_file, layout_.java_store_source});
    }
  }

  // A mount point cannot be renamed, but a folder above it can, so each of those becomes one too.
  void pin_folders_above(const std::string& path) {
    const Mount outer = *above(path);
    for (std::string folder = parent_of(path); outer.writable && folder != outer.target;
         folder = parent_of(folder)) {
      add({Kind::Bind, folder, outer.source + folder.substr(outer.target.size()), true, true});
    }
  }

  void guard(const std::string& path) {
    const Mount* outer = above(path);
    if (!mirrors_host(outer) || !outer->writable) return;
    pin_folders_above(path);
    add({Kind::Bind, path, path, false, true});
  }

  void hide(const std::string& path, bool pinned) {
    const Mount* outer = above(path);
    const bool in_a_tree =
        outer != nullptr && outer->kind == Kind::Bind && outer->source != layout_.home_source;
    if (!in_a_tree && !mounts_.contains(path)) return;
    if (in_a_tree && pinned) pin_folders_above(path);
    std::erase_if(mounts_, [&](const auto& entry) {
      return entry.first != path && is_within(entry.first, path);
    });
    masks_.push_back(path);
  }

  void stand_in(const std::string& path, const std::string& content) {
    const bool masked = contains(masks_, path);
    if (masked) covers_[path] = fmt::format("/run/paddock/stand-in-{}", covers_.size());
    add({Kind::File, masked ? covers_[path] : path, content});
  }

  Status check_forbidden() const {
    for (const auto& [target, mount] : mounts_) {
      if (!mirrors_host(&mount)) continue;
      for (const auto& [path, what] : layout_.forbidden) {
        if (is_within(mount.source, path) ||
            (is_within(path, mount.source) && !is_within_any(path, masks_))) {
          return fail(Fault::Denied,
                      "showing {} to the jail would expose {} ({}); move it elsewhere",
                      mount.source, what, path);
        }
      }
    }
    return done;
  }

  // A path sorts before all that lies beneath it. Masks come last, and cover whatever is there.
  std::vector<Mount> in_order() const {
    std::vector<Mount> ordered;
    for (auto [target, mount] : mounts_) {
      mount.make_target = !mirrors_host(above(target)) || layout_.own.contains(target) ||
                          layout_.shown.contains(target);
      const bool creates = mount.kind == Kind::Link || mount.kind == Kind::File;
      if (mount.make_target || !creates) ordered.push_back(std::move(mount));
    }
    for (const std::string& path : masks_) {
      if (is_within_any(parent_of(path), masks_)) continue;
      ordered.push_back({Kind::Mask, path, covers_.contains(path) ? covers_.at(path) : ""});
    }
    for (const auto& [path, masked] : layout_.masked) {
      if (is_within_any(path, masks_)) continue;
      ordered.push_back({Kind::Mask, path, join_path(masked_folder, masked.name), masked.writable});
    }
    for (const auto& [path, link] : layout_.redirected) {
      if (!is_within_any(path, masks_)) ordered.push_back({Kind::Mask, path, link});
    }
    return ordered;
  }

  const Spec& spec_;
  const Layout& layout_;
  std::map<std::string, Mount> mounts_;
  Strings masks_;
  StringMap covers_;  // for the masks that are not empty
};

}  // namespace

Result<std::vector<Mount>> plan_mounts(const Spec& spec, const Layout& layout) {
  return Planner(spec, layout).plan();
}

}  // namespace paddock::jail
