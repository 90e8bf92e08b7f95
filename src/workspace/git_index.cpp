#include "workspace/git_index.h"

#include <algorithm>
#include <climits>

#include "base/crypto.h"
#include "base/files.h"
#include "workspace/git.h"
#include "workspace/tree.h"

namespace paddock::workspace {
namespace {

constexpr size_t max_index_bytes = 256 * mib;
constexpr size_t sha1_bytes = 20;
constexpr size_t sha256_bytes = 32;

std::uint32_t big_endian(std::string_view bytes) {
  std::uint32_t number = 0;
  for (const char byte : bytes) number = (number << 8U) | static_cast<unsigned char>(byte);
  return number;
}

// Version 4 says how much of the last name to drop, in git's own kind of variable-length number.
size_t take_dropped(std::string_view& entry) {
  size_t number = 0;
  for (int count = 0; !entry.empty() && count < 4; ++count) {
    const auto byte = static_cast<unsigned char>(entry.front());
    entry.remove_prefix(1);
    number += byte & 0x7FU;
    if (byte < 0x80) break;
    number = (number + 1) << 7U;
  }
  return number;
}

// See gitformat-index(5). What cannot be read counts as not tracked.
void for_each_tracked(std::string_view index, size_t id_size,
                      const std::function<void(const std::string&, std::string_view)>& each) {
  constexpr size_t header_size = 12;
  constexpr size_t stat_size = 40;
  constexpr unsigned extended = 0x4000;
  if (index.size() < header_size || !index.starts_with("DIRC")) return;
  const std::uint32_t version = big_endian(index.substr(4, 4));
  std::string_view rest = index.substr(header_size);
  std::string name;
  for (std::uint32_t left = big_endian(index.substr(8, 4)); left > 0; --left) {
    if (rest.size() < stat_size + id_size + 4) return;
    const std::uint32_t flags = big_endian(rest.substr(stat_size + id_size, 2));
    std::string_view tail = rest.substr(stat_size + id_size + ((flags & extended) != 0 ? 4 : 2));
    name.resize(version == 4 ? name.size() - std::min(take_dropped(tail), name.size()) : 0);
    const size_t end = tail.find('\0');
    if (end == std::string_view::npos || name.size() + end > PATH_MAX) return;
    each(name.append(tail.substr(0, end)), rest.substr(stat_size, id_size));
    const size_t size = rest.size() - tail.size() + end + 1;
    rest.remove_prefix(std::min(version == 4 ? size : (size + 7) / 8 * 8, rest.size()));
  }
}

bool uses_sha256(const std::string& git) {
  return std::ranges::any_of(read_git_config(common_git_folder(git) + "/config"),
                             [](const auto& one) {
                               return one.key == "extensions.objectformat" && one.value == "sha256";
                             });
}

}  // namespace

std::string git_folder_at(const std::string& top) {
  const std::string pointer = join_path(top, ".git");
  return follow_git_pointer(pointer).value_or(pointer);
}

std::string common_git_folder(const std::string& git) {
  return is_present(git + "/commondir") ? parent_of(parent_of(git)) : git;
}

std::optional<std::string> read_from_disk(const std::string& path, size_t limit) {
  auto bytes = read_plain_file(path, limit);
  if (!bytes) return std::nullopt;
  return std::move(*bytes);
}

bool is_being_checked_out(const std::string& path) {
  for (std::string folder = path; folder != "/";) {
    folder = parent_of(folder);
    if (is_present(join_path(folder, ".git")))
      return is_present(git_folder_at(folder) + "/index.lock");
  }
  return false;
}

bool stages_the_same(std::string_view one, std::string_view other) {
  const auto staged = [](std::string_view index) {
    // An index ends in a hash of the rest, which is of the same kind as its ids.
    const size_t rest = index.size() - std::min(index.size(), sha256_bytes);
    const bool is_sha256 = index.ends_with(sha256({index.substr(0, rest)}));
    std::string entries;
    for_each_tracked(index, is_sha256 ? sha256_bytes : sha1_bytes,
                     [&](const std::string& name, std::string_view id) {
                       if (entries.size() <= max_index_bytes) entries.append(id).append(name);
                     });
    return entries;
  };
  const auto is_index = [](std::string_view bytes) { return bytes.starts_with("DIRC"); };
  return is_index(one) == is_index(other) && staged(one) == staged(other);
}

std::pair<size_t, std::string_view> TrackedFiles::Index::first_from(std::string_view name) const {
  const auto path_at = [&](const auto& place) {
    return std::string_view(entries).substr(place.first, place.second);
  };
  const auto found = std::ranges::lower_bound(places, name, {}, path_at);
  if (found == places.end()) return {};
  return {found->first, path_at(*found)};
}

TrackedFiles::Index TrackedFiles::read_index(const std::string& file, size_t id_size) const {
  Index index{id_size};
  const auto bytes = read_(file, max_index_bytes);
  if (!bytes) return index;
  for_each_tracked(*bytes, index.id_size, [&](const std::string& name, std::string_view id) {
    // Version 4 could make gigabytes of paths out of a small file.
    if (index.entries.size() > max_index_bytes) return;
    index.places.emplace_back(index.entries.append(id).size(), name.size());
    index.entries += name;
  });
  return index;
}

TrackedFiles::Repository TrackedFiles::read_repository(const std::string& top) const {
  const std::string git = git_folder_at(top);
  const size_t id_size = uses_sha256(git) ? sha256_bytes : sha1_bytes;
  Repository repository{join_path(top, "").size(), read_index(git + "/index", id_size)};
  size_t bytes = 0;
  for (const std::string& name : list_folder(git)) {
    if (!name.starts_with("sharedindex.") || bytes > max_index_bytes) continue;
    bytes +=
        repository.shared.emplace_back(read_index(join_path(git, name), id_size)).entries.size();
  }
  return repository;
}

const TrackedFiles::Repository* TrackedFiles::repository_around(const std::string& path) {
  for (std::string folder = path; folder != "/";) {
    folder = parent_of(folder);
    const auto [known, is_new] = repositories_.try_emplace(folder);
    std::optional<Repository>& repository = known->second;
    if (is_new && is_present(join_path(folder, ".git"))) repository = read_repository(folder);
    if (repository) return &*repository;
  }
  return nullptr;
}

std::optional<std::string> TrackedFiles::id_of(const std::string& path) {
  const Repository* repository = repository_around(path);
  if (repository == nullptr) return std::nullopt;
  const Index& index = repository->index;
  const std::string_view name = std::string_view(path).substr(repository->prefix);
  const auto [place, found] = index.first_from(name);
  if (found.empty() || found != name) return std::nullopt;
  return index.entries.substr(place - index.id_size, index.id_size);
}

bool TrackedFiles::lists(const std::string& path) {
  const Repository* repository = repository_around(path);
  if (repository == nullptr) return false;
  const std::string name = path.substr(repository->prefix);
  const auto is_in = [&](const Index& index) {
    return index.first_from(name).second == name ||
           index.first_from(name + "/").second.starts_with(name + "/");
  };
  return is_in(repository->index) || std::ranges::any_of(repository->shared, is_in);
}

bool TrackedFiles::has_as(const std::string& path, std::string_view bytes) {
  const auto id = id_of(path);
  const std::string heading = fmt::format("blob {}", bytes.size()) + '\0';
  return id &&
         *id == (id->size() == sha1_bytes ? sha1({heading, bytes}) : sha256({heading, bytes}));
}

}  // namespace paddock::workspace
