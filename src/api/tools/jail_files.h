#pragma once

#include "session/session.h"

namespace paddock::api {

// Files of a running jail. Commands inside it do all the work, so a path or a link reaches only
// what the agent reaches. A relative path starts at the project.
struct JailFiles {
  using Download = Task<Result<std::unique_ptr<http::Body>>>;

  std::shared_ptr<session::Session> session;
  std::shared_ptr<Cancellation> abandoned;
  std::string actor;

  // A failure after the first byte cuts the body.
  Download read(std::string path, std::uint64_t offset) const;
  Download pack(std::string folder) const;
  // For each entry "TYPE SIZE NAME" and a NUL, with the letters of find(1) for the type.
  Download list(std::string folder) const;

  // Nothing is replaced before all of `body` has arrived. Both return its size. `mode` is octal, or
  // empty to keep that of the file.
  Task<Result<std::uint64_t>> write(std::string path, http::Body* body, std::string mode) const;
  Task<Result<std::uint64_t>> unpack(std::string folder, http::Body* body) const;
};

}  // namespace paddock::api
