#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>

#include <dirent.h>
#include "base/fd.h"
#include "base/text.h"

// Reading trees that an agent writes. No link is ever followed.

namespace paddock::workspace {

// The bytes of disk that the trees take, with a hard link counted once.
std::int64_t disk_usage(const Strings& roots);

// A regular file of up to `limit` bytes.
Result<std::string> read_plain_file(const std::string& path, size_t limit);

// Whether anything has that name, a dangling link included.
bool is_present(const std::string& path);

// Differs for a file that has taken another's place. Empty if there is none.
std::string identity_of(const std::string& path);
std::string identity_of(const Fd& file);

// `each` gets every name in the open folder, with its DT_ type, which may be DT_UNKNOWN.
void for_each_entry(int folder, const std::function<void(const char*, unsigned char)>& each);

inline bool may_be_folder(unsigned char type) {
  return type == DT_DIR || type == DT_UNKNOWN;
}

// Returns whether to look inside, if the path is a folder.
using Visit = std::function<bool(const std::string& path, unsigned char type)>;

// Visits every name beneath `top`. `opened` sees each folder before it is listed, or its error.
void walk(const std::string& top, const Visit& visit,
          const std::function<void(const std::string&, const Result<Fd>&)>& opened = nullptr);

// Reports every name in some trees: all at first, and then those that appear or are written.
class TreeWatch {
 public:
  TreeWatch(Strings roots, Visit visit);

  void scan();
  // Also watches the names directly in a folder outside the trees.
  void watch_only(const std::string& folder);
  // Visits what has changed. Where the kernel could not watch everything, that means a scan.
  void catch_up();

  int fd() const { return inotify_.get(); }
  bool is_complete() const { return complete_; }

 private:
  void enter(const std::string& top);
  void add_watch(const Fd& folder, const std::string& path);

  Strings roots_;
  Visit visit_;
  Fd inotify_;
  bool complete_;
  std::map<int, std::string> folders_;
  std::set<std::string> closed_;  // folders that could not be opened
};

}  // namespace paddock::workspace
