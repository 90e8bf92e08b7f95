#pragma once

#include "workspace/borrowing/child.h"
#include "workspace/borrowing/loan.h"

// Reads blobs out of held packs with libgit2, which is shown the packs alone and no repository. An
// agent may have written them, so that happens in a process with bounded time and memory.

namespace paddock::workspace {

inline constexpr const char* blob_reader_role = "blob-reader";
int run_blob_reader(const std::string& folder);

// For one thread at a time. After a failure it is of no more use.
class BlobReader {
 public:
  // `folder` has NAME.pack and NAME.idx for each pack.
  static Result<BlobReader> start(const std::string& folder);

  // Searches go through the packs that were added. Up to `max_searches` may await their answers.
  static constexpr size_t max_searches = 128;
  Status add(const std::string& pack);
  Status search(const std::string& blob);
  struct Found {
    std::string pack;  // empty if none has it
    Hash hash;         // as of a file with the bytes that really came out
  };
  Result<Found> next_answer();

  // The bytes are not checked.
  Result<std::string> read(const Loan& loan);

 private:
  explicit BlobReader(Child process) : process_(std::move(process)) {}
  Result<std::string> receive();

  Child process_;
};

}  // namespace paddock::workspace
