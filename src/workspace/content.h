#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/units.h"

namespace paddock::workspace {

// The 32 bytes of an object's SHA-256.
using Hash = std::string;

class HeldPacks;
class PackKeeper;
struct Loan;

// One owner's objects, each stored once and compressed, whole or as the difference from another.
// Any thread may call any method, and all of them wait for the disk.
class ContentStore : public std::enable_shared_from_this<ContentStore> {
 public:
  static constexpr size_t max_object_bytes = 64 * mib;

  // Creates the folder if need be. A store of a later format is refused untouched. Without a keeper
  // it borrows nothing new.
  static Result<std::shared_ptr<ContentStore>> open(const std::string& folder,
                                                    std::shared_ptr<PackKeeper> keeper = nullptr);
  ContentStore(const ContentStore&) = delete;
  ~ContentStore();

  // False once its files have been deleted. It is then of no use, and is closed before the folder
  // is opened again.
  bool is_in_place() const;
  void close();

  // Keeps what its holder uses from being collected. Hold it from before a tree is looked up or
  // made until it has been read, pinned, or recorded as a root. Taking and dropping one is quick.
  using Lease = std::shared_ptr<void>;
  Lease lease();
  // Keeps trees that are not yet recorded as roots. Take it under a lease.
  std::shared_ptr<void> pin(const std::vector<Hash>& trees);

  // `similar` names an object that is likely to have much in common with it.
  Result<Hash> put(std::string_view bytes, const Hash& similar = "");
  // An object that one of git's packs has (see borrowing/). Only the loan is stored.
  Status put_borrowed(const Hash& hash, const Loan& loan);
  HeldPacks& packs();
  // Makes all that has been put survive a power cut.
  Status flush();
  // The bytes are checked against their hash. Fault::NotFound if there is no such object.
  Result<std::string> get(const Hash& hash);
  Result<bool> has(const Hash& hash);
  // Whether a tree that is neither a root nor pinned is there with all that it leads to.
  Result<bool> has_tree(const Hash& tree);

  // Deletes what neither the roots nor the pins lead to, and returns the bytes freed. For one
  // thread at a time. Fault::Conflict: an earlier lease is still held, so call again to go on.
  using Roots = std::function<Result<std::vector<Hash>>()>;
  Result<std::int64_t> collect(const Roots& roots);
  // Writes the database afresh, unless it is larger than `max_bytes`. Collecting wipes an object,
  // but not the copies that SQLite may have left in other pages. Every other call waits meanwhile.
  Status rewrite(std::int64_t max_bytes);

 private:
  struct State;
  explicit ContentStore(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

Error missing_object(const Hash& hash);
// Whether the cause is an object that is missing or damaged, so that trying again will not help.
bool is_loss(const Error& error);

}  // namespace paddock::workspace
