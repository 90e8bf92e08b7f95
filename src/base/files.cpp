#include "base/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include <poll.h>
#include <algorithm>
#include <array>
#include <chrono>
#include <climits>
#include <cstdlib>

namespace paddock {
namespace {

std::vector<std::string> names_in(int parent, const char* path) {
  std::vector<std::string> names;
  Fd fd(openat(parent, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  DIR* folder = fd ? fdopendir(fd.get()) : nullptr;
  if (folder == nullptr) return names;
  fd.release();
  while (const dirent* entry = readdir(folder)) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  closedir(folder);
  return names;
}

Result<Fd> enter_for_removal(int parent, const std::string& name) {
  ASSIGN(Fd folder, open_without_links(parent, name, O_PATH | O_DIRECTORY));
  chmod(path_of(folder).c_str(), 0700);
  return folder;
}

}  // namespace

Result<std::string> read_file(const std::string& path, size_t limit) {
  ASSIGN(const Fd fd, open_file(path, O_RDONLY | O_NONBLOCK | O_NOCTTY));
  struct stat info{};
  if (fstat(fd.get(), &info) != 0 || !S_ISREG(info.st_mode)) {
    return fail(Fault::Invalid, "{} is not a regular file", path);
  }
  auto data = read_all(fd.get(), limit);
  if (!data) return data.error().within(path);
  return data;
}

Result<std::string> read_pipe(const std::string& path) {
  ASSIGN(const Fd pipe, open_file(path, O_RDONLY | O_NONBLOCK | O_NOCTTY));
  if (struct stat info{}; fstat(pipe.get(), &info) != 0 || !S_ISFIFO(info.st_mode))
    return fail("it is no pipe");
  const auto began = std::chrono::steady_clock::now();
  std::string bytes;
  std::array<char, 4096> buffer{};
  for (bool has_had_writer = false;;) {
    has_had_writer = wait_until_ready(pipe.get(), POLLIN, 50) || has_had_writer;
    const ssize_t count = read(pipe.get(), buffer.data(), buffer.size());
    if (count == 0 && has_had_writer) return bytes;
    if (count > 0) bytes.append(buffer.data(), count);
    has_had_writer = has_had_writer || count != 0;
    if (bytes.size() > max_pipe_bytes)
      return fail(Fault::TooLarge, "the pipe gives more than {} bytes", max_pipe_bytes);
    if (std::chrono::steady_clock::now() - began > std::chrono::seconds(has_had_writer ? 60 : 1))
      return fail(Fault::Timeout, "nothing serves the pipe");
  }
}

Status write_existing(const std::string& path, std::string_view data) {
  ASSIGN(const Fd fd, open_file(path, O_WRONLY));
  if (write(fd.get(), data.data(), data.size()) < 0) return os_error("cannot write {}", path);
  return done;
}

Status replace_file(const std::string& path, std::string_view data, mode_t mode) {
  std::string draft = path + ".XXXXXX";
  const Fd fd(mkostemp(draft.data(), O_CLOEXEC));
  if (!fd) return os_error("cannot create a file in {}", parent_of(path));
  if (fchmod(fd.get(), mode) != 0 || !write_all(fd.get(), data) || fsync(fd.get()) != 0 ||
      rename(draft.c_str(), path.c_str()) != 0) {
    Error error = os_error("cannot write {}", path);
    unlink(draft.c_str());
    return error;
  }
  return done;
}

Status make_private_folders(const std::string& path) {
  if (is_folder(path)) return done;
  if (const std::string parent = parent_of(path); parent != path) TRY(make_private_folders(parent));
  if (mkdir(path.c_str(), 0700) == 0) return done;
  Error error = os_error("cannot create the folder {}", path);
  if (is_folder(path)) return done;
  return error;
}

Status remove_tree(const std::string& path) {
  // One descriptor is held at a time, so depth is free. Climbing by ".." is sound because the
  // tree's only writer has ended.
  ASSIGN(Fd here, open_file(parent_of(path), O_PATH | O_DIRECTORY));
  std::vector<std::vector<std::string>> pending{{name_of(path)}};
  for (;;) {
    if (pending.back().empty()) {
      pending.pop_back();
      if (pending.empty()) return done;
      ASSIGN(here, open_without_links(here.get(), "..", O_PATH | O_DIRECTORY));
      const std::string& emptied = pending.back().back();
      if (unlinkat(here.get(), emptied.c_str(), AT_REMOVEDIR) != 0) {
        return os_error("cannot remove {} under {}", emptied, path);
      }
      pending.back().pop_back();
      continue;
    }
    const std::string name = pending.back().back();
    if (unlinkat(here.get(), name.c_str(), 0) == 0 || errno == ENOENT) {
      pending.back().pop_back();
    } else if (errno == EISDIR) {
      ASSIGN(here, enter_for_removal(here.get(), name));
      pending.push_back(names_in(here.get(), "."));
    } else {
      return os_error("cannot remove {} under {}", name, path);
    }
  }
}

std::vector<std::string> list_folder(const std::string& path) {
  std::vector<std::string> names = names_in(AT_FDCWD, path.c_str());
  std::sort(names.begin(), names.end());
  return names;
}

std::vector<std::string> expand_glob(const std::string& pattern) {
  glob_t found{};
  std::vector<std::string> paths;
  if (glob(pattern.c_str(), 0, nullptr, &found) == 0) {
    paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  }
  globfree(&found);
  return paths;
}

Result<std::string> real_path(const std::string& path) {
  std::array<char, PATH_MAX> buffer{};
  if (realpath(path.c_str(), buffer.data()) == nullptr) return os_error("cannot find {}", path);
  return std::string(buffer.data());
}

std::optional<std::string> read_link(const std::string& path) {
  std::array<char, PATH_MAX> buffer{};
  const ssize_t size = readlink(path.c_str(), buffer.data(), buffer.size());
  if (size < 0) return std::nullopt;
  return std::string(buffer.data(), static_cast<size_t>(size));
}

bool exists(const std::string& path) {
  return access(path.c_str(), F_OK) == 0;
}

bool is_folder(const std::string& path) {
  struct stat info{};
  return stat(path.c_str(), &info) == 0 && S_ISDIR(info.st_mode);
}

std::string parent_of(std::string_view path) {
  const size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return std::string(path.substr(0, std::max<size_t>(slash, 1)));
}

std::string name_of(std::string_view path) {
  return std::string(path.substr(path.rfind('/') + 1));
}

std::string join_path(std::string_view base, std::string_view path) {
  if (path.starts_with('/')) return std::string(path);
  return fmt::format("{}{}{}", base, base.ends_with('/') ? "" : "/", path);
}

bool is_within(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) &&
         (folder == "/" || path.size() == folder.size() || path[folder.size()] == '/');
}

bool is_within_any(std::string_view path, const std::vector<std::string>& folders) {
  return std::any_of(folders.begin(), folders.end(),
                     [&](const std::string& folder) { return is_within(path, folder); });
}

}  // namespace paddock
