#pragma once

#include "contract/messages/files.h"
#include "supervisor/visits.h"

namespace paddock::api {

inline constexpr size_t max_listed_entries = 50'000;
inline constexpr std::int64_t max_listed_depth = 100;

// The changes in a folder, from the moment at which this was made. Destroying it ends the watch.
class FolderChanges {
 public:
  virtual ~FolderChanges() = default;
  // Those that have come, or none after `patience`. It ends only with an error, as when the folder
  // has gone or a change was lost.
  virtual Task<Result<std::vector<contract::FolderChange>>> next(Duration patience) = 0;
  // Also ends a wait.
  virtual void end() = 0;
};

// A sandbox's files. Commands inside a jail do all the work (jail/built_in/built_in.h), so a path
// or a link reaches only what the agent reaches. A relative path starts at the project. Each deed
// is on the timeline before it is done. Names are given as their bytes, which may not be UTF-8.
struct JailFiles : supervisor::Workplace {
  using Download = Task<Result<std::unique_ptr<http::Body>>>;
  struct Listing {
    std::vector<contract::FileInfo> entries;
    bool is_cut = false;  // at max_listed_entries

    Status check_whole() const;
  };

  std::shared_ptr<Cancellation> abandoned;
  std::string actor;

  // A failure after the first byte cuts the body.
  Download read(std::string path, std::uint64_t offset) const;
  Download pack(std::string folder) const;
  Task<Result<Listing>> list(std::string folder, std::int64_t depth) const;
  // Of a link, and not of what it leads to.
  Task<Result<contract::FileInfo>> inspect(std::string path) const;
  Task<Result<std::unique_ptr<FolderChanges>>> watch(std::string folder, bool recursive) const;

  // Nothing is replaced before all of `body` has arrived. Both return its size. `mode` is octal, or
  // empty to keep that of the file.
  Task<Result<std::uint64_t>> write(std::string path, http::Body* body, std::string mode) const;
  Task<Result<std::uint64_t>> unpack(std::string folder, http::Body* body) const;
  // These make missing parents too. A folder that is there already is the errno EEXIST.
  Task<Result<contract::FileInfo>> make_folder(std::string path) const;
  Task<Result<contract::FileInfo>> move(std::string from, std::string to) const;
  Task<Status> remove(std::string path, bool recursive) const;
};

}  // namespace paddock::api
