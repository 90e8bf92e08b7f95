#pragma once

#include <chrono>
#include <deque>

#include "workspace/borrowing/held_packs.h"
#include "workspace/scope.h"

namespace paddock::workspace {

// Puts files into a store without copying what git already has: its packs, and the files whose
// bytes are a blob in one of them. It lasts for one capture, and the paths are absolute.
class Borrower {
 public:
  // Holds the packs of the repository at the root. Those of others are held as they are met.
  Borrower(ContentStore& content, std::string root, const ScopeFilter& filter);

  // Whether the file is a pack or its index, and held.
  bool holds(const std::string& path);
  // As store_file, but the file's objects may be missing until `settle` has returned.
  Result<Node> store(const std::string& path, int file, std::uint64_t size, const Node& before);
  Status settle();

 private:
  struct Candidate {
    std::string bytes;
    Hash chunks;
    std::string blob;  // the id that git would give it
  };

  HeldPack* pack_at(const std::string& stem);
  Result<Node> lend(Loan loan, const Hash& chunks, std::uint64_t size);
  Result<Node> offer(std::string bytes);
  void send_searches();
  Status settle_first();
  void give_up(const Error& why);

  ContentStore& content_;
  std::string root_;
  std::map<std::string, std::shared_ptr<HeldPack>> packs_;  // by stem; null: it is not held
  Strings unsearched_;                                      // the packs that the reader lacks
  bool has_packs_ = false;
  bool has_given_up_ = false;
  std::optional<BlobReader> reader_;
  std::deque<Candidate> waiting_;
  size_t waiting_bytes_ = 0;
  size_t searches_ = 0;  // for so many of the first that wait
  // How long the reader may yet be waited for. A forged pack must not make a capture crawl.
  std::chrono::nanoseconds patience_ = std::chrono::seconds(20);
};

}  // namespace paddock::workspace
