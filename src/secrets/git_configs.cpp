#include "secrets/git_configs.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "base/files.h"
#include "secrets/placeholder.h"
#include "workspace/git_sharing.h"
#include "workspace/tree.h"

namespace paddock::secrets {
namespace {

// Half of what the guard reads, so that a jail cannot make the host's file too large for it.
constexpr size_t max_config_bytes = 512 * kib;
constexpr size_t max_told = 200;

// FNV-1a. Setting OpenSSL up for a hash would slow a start.
std::string name_for_copy(const std::string& path) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char c : path) hash = (hash ^ c) * 0x100000001b3;
  return fmt::format("{:016x}", hash);
}

bool holds_a_placeholder(const workspace::GitConfig::Key& key, const Strings& values) {
  const std::string text = key.text() + " " + join(values, " ");
  return find_mark(text) != std::string::npos || contains(text, "paddock-placeholder-");
}

// Under git's lock, and only if the file still has the text `expected`. Fault::Conflict means that
// it is worth another try. It writes in place: a new file would be without the jail's mount, and
// the jail could then read and write it at a moment of its own choosing.
Status swap_text(const std::string& path, std::string_view expected, std::string text) {
  ASSIGN(const Fd folder, open_without_links(AT_FDCWD, parent_of(path), O_PATH | O_DIRECTORY));
  const auto lock = workspace::GitLock::take(folder, name_of(path));
  if (!lock && lock.error().code == EEXIST) return fail(Fault::Conflict, "git has it locked");
  if (!lock) return lock.error();
  ASSIGN(const Fd file, open_without_links(folder.get(), name_of(path), O_RDWR | O_NONBLOCK));
  struct stat info{};
  if (fstat(file.get(), &info) != 0 || !S_ISREG(info.st_mode) || info.st_nlink != 1)
    return fail(Fault::Invalid, "it is not a plain file with one name");
  ASSIGN(const std::string present, read_all(file.get(), max_config_bytes));
  if (present != expected) return fail(Fault::Conflict, "it has been changed");
  const auto put = [&](std::string bytes) -> Status {
    const auto size = std::ssize(bytes);
    // No reader may find the end of the old text after the new one.
    bytes.resize(std::max(bytes.size(), present.size()), '\n');
    if (lseek(file.get(), 0, SEEK_SET) != 0) return os_error("cannot write it");
    TRY(write_all(file.get(), bytes));
    if (ftruncate(file.get(), size) != 0) return os_error("cannot write it");
    return done;
  };
  Status written = put(std::move(text));
  if (!written) ignore(put(present));
  return written;
}

// It need outlast only the daemon, and so is not flushed.
Status write_afresh(const std::string& path, std::string_view text) {
  TRY(remove_tree(path));
  ASSIGN(const Fd file, open_file(path, O_WRONLY | O_CREAT | O_EXCL, 0600));
  return write_all(file.get(), text);
}

bool was_just_written(const std::string& file) {
  struct stat info{};
  if (lstat(file.c_str(), &info) != 0) return false;
  const auto age = std::chrono::system_clock::now().time_since_epoch() -
                   std::chrono::seconds(info.st_ctim.tv_sec) -
                   std::chrono::nanoseconds(info.st_ctim.tv_nsec);
  return age > -1s && age < 300ms;
}

}  // namespace

std::string GitConfigs::link_for(const std::string& path) {
  return "/run/paddock/git-links/" + name_for_copy(path);
}

std::string GitConfigs::copy_for(const std::string& path) {
  return join_path(jail_folder, name_for_copy(path));
}

GitConfigs::GitConfigs(std::shared_ptr<const Masker> masker, const std::string& sandbox_folder,
                       std::string project)
    : masker_(std::move(masker)), project_(std::move(project)) {
  const auto real = real_path(sandbox_folder);
  top_ = (real ? *real : sandbox_folder) + "/git";
  const auto text = read_file(top_ + "/state.json", 64 * mib);
  const auto state = text ? parse_json(*text) : text.error();
  if (!state) return;
  saved_ = *text;
  for (auto& [path, base] : string_map_of(*state, "bases")) configs_[path].base = std::move(base);
  for (std::string& about : strings_of(*state, "told")) told_.insert(std::move(about));
}

Strings GitConfigs::paths() const {
  Strings all;
  for (const auto& [path, known] : configs_) all.push_back(path);
  return all;
}

std::string GitConfigs::shown(const std::string& path) const {
  return is_within(path, project_) ? path.substr(join_path(project_, "").size()) : path;
}

Result<GitConfigs::Config> GitConfigs::masked(const std::string& path,
                                              const std::string& real) const {
  const std::string format = masker_ ? masker_->format_of(path) : "";
  if (format.empty()) return Config::parse(real);
  ASSIGN(const Masking masking, masker_->masking(format));
  ASSIGN(Masked found, masking.mask(real));
  return Config::parse(std::move(found.text));
}

Status GitConfigs::begin(const Strings& paths) {
  TRY(make_private_folders(folder()));
  chmod(folder().c_str(), 0700);
  auto earlier = std::exchange(configs_, {});
  for (const std::string& path : paths) {
    const auto real = workspace::read_plain_file(path, max_config_bytes);
    const auto host = real ? masked(path, *real) : real.error();
    if (!host) continue;
    const std::string copy = join_path(folder(), name_for_copy(path));
    std::string text = host->text();
    if (earlier.contains(path)) {
      const auto left = workspace::read_plain_file(copy, max_config_bytes);
      const auto own = left ? Config::parse(*left) : left.error();
      const auto base = Config::parse(earlier[path].base);
      if (own && base) {
        Config::Settings kept = own->changes_since(*base);
        for (const auto& [key, values] : host->changes_since(*base)) kept.erase(key);
        text = host->with(kept);
      }
    }
    TRY(remove_tree(copy + ".lock"));
    TRY(write_afresh(copy, text));
    configs_[path].base = host->text();
  }
  return save();
}

Strings GitConfigs::update() {
  Strings notices;
  for (const std::string& path : paths()) {
    // One git command writes several times, and the watcher's timer comes back for it.
    if (was_just_written(join_path(folder(), name_for_copy(path)))) continue;
    const Status merged = merge(path, notices);
    if (merged || merged.error().kind == Fault::Conflict) continue;
    tell_once(path,
              fmt::format("{} and the sandbox's copy of it cannot be kept in step: {}", shown(path),
                          merged.error().message),
              notices);
  }
  ignore(save());
  return notices;
}

Strings GitConfigs::finish() {
  Strings notices;
  int tries_left = 50;
  for (const std::string& path : paths()) {
    ignore(remove_tree(join_path(folder(), name_for_copy(path) + ".lock")));
    Status merged = merge(path, notices);
    while (!merged && merged.error().kind == Fault::Conflict && --tries_left > 0) {
      std::this_thread::sleep_for(20ms);
      merged = merge(path, notices);
    }
    if (merged) continue;
    tell_once(path,
              fmt::format("the sandbox's last git settings did not reach {}: {}", shown(path),
                          merged.error().message),
              notices);
  }
  ignore(save());
  return notices;
}

// A key that both sides have changed gets the host's value. Each side's lock is taken only when
// there is something to write, since git gives up on a config that is locked.
Status GitConfigs::merge(const std::string& path, Strings& notices) {
  Known& known = configs_.at(path);
  const std::string copy = join_path(folder(), name_for_copy(path));
  Texts texts;
  ASSIGN(texts.real, workspace::read_plain_file(path, max_config_bytes));
  ASSIGN(texts.copy, workspace::read_plain_file(copy, max_config_bytes));
  if (texts == known.merged || (texts.real == known.base && texts.copy == known.base)) return done;
  ASSIGN(const Config base, Config::parse(known.base));
  ASSIGN(const Config own, Config::parse(texts.copy));
  ASSIGN(const Config before, masked(path, texts.real));

  Config::Settings kept = own.changes_since(base);
  for (const auto& [key, values] : before.changes_since(base)) kept.erase(key);
  // A config.worktree does not tell which remotes there are.
  Config::Settings shared;
  if (name_of(path) == "config") shared = workspace::harmless_to_host(before, kept);
  // They may depend on each other, so none goes alone.
  if (std::ranges::any_of(
          shared, [](const auto& one) { return holds_a_placeholder(one.first, one.second); }))
    shared.clear();
  Status written = share(path, texts, shared, notices);
  if (!written && written.error().kind == Fault::Conflict) return written;
  if (written) {
    std::erase_if(shared, [&](const auto& change) { return !kept.contains(change.first); });
    for (const auto& [key, values] : shared) kept.erase(key);
    if (!shared.empty()) known.base = base.with(shared);
  }
  tell_kept(path, kept, notices);

  ASSIGN(const Config host, masked(path, texts.real));
  ASSIGN(const Config wanted, Config::parse(host.with(kept)));
  if (wanted.settings() != own.settings()) {
    TRY(swap_text(copy, texts.copy, wanted.text()));
    texts.copy = wanted.text();
  }
  known = {host.text(), std::move(texts)};
  return written;
}

Status GitConfigs::share(const std::string& path, Texts& texts, const Config::Settings& shared,
                         Strings& notices) {
  if (shared.empty()) return done;
  ASSIGN(const Config real, Config::parse(texts.real));
  std::string text = real.with(shared);
  if (text.size() > max_config_bytes) return fail(Fault::TooLarge, "it would grow too large");
  TRY(swap_text(path, texts.real, text));
  texts.real = std::move(text);
  for (const auto& [key, values] : shared) {
    if (key.name != "url" || values.empty()) continue;
    const bool is_skipped = shared.contains({key.section, key.subsection, "skipfetchall"});
    notices.push_back(printable(fmt::format(
        "the agent added the {} {} ({}) to {}{}", key.section, key.subsection.value_or(""),
        values[0], shown(path),
        is_skipped ? "; `git fetch --all` skips it until you unset its skipFetchAll" : "")));
  }
  return done;
}

void GitConfigs::tell_once(const std::string& about, std::string_view sentence, Strings& notices) {
  if (told_.size() < max_told && told_.insert(about).second) notices.push_back(printable(sentence));
}

void GitConfigs::tell_kept(const std::string& path, const Config::Settings& kept,
                           Strings& notices) {
  Strings names;
  for (const auto& [key, values] : kept) {
    const std::string name = shorten(key.text(), 100);
    if (told_.size() < max_told && told_.insert(fmt::format("{} {}", path, name)).second)
      names.push_back(name);
  }
  if (names.empty()) return;
  notices.push_back(printable(fmt::format(
      "the change to git's {} stays in this sandbox; to have it in your {}, make it outside",
      shorten(join(names, ", "), 400), shown(path))));
}

Status GitConfigs::save() {
  StringMap bases;
  for (const auto& [path, known] : configs_) bases[path] = known.base;
  const Strings told(told_.begin(), told_.end());
  std::string text = to_text(JsonObject{{"bases", to_json(bases)}, {"told", to_json(told)}});
  if (text == saved_) return done;
  const std::string path = top_ + "/state.json";
  TRY(write_afresh(path + ".new", text));
  if (rename((path + ".new").c_str(), path.c_str()) != 0) return os_error("cannot write {}", path);
  saved_ = std::move(text);
  return done;
}

}  // namespace paddock::secrets
