#pragma once

#include <array>
#include <mutex>

#include "workspace/borrowing/keeper.h"
#include "workspace/borrowing/loan.h"

namespace paddock::workspace {

// One of git's packs with its index, which a store holds by reflinks or hard links as STEM.pack and
// STEM.idx. STEM.seal remembers their hashes. Any thread may call any method.
class HeldPack {
 public:
  // The pack and its index, in that order.
  template <class T>
  using Both = std::array<T, 2>;
  static constexpr Both<const char*> endings{".pack", ".idx"};
  static constexpr Both<Loan::Part> parts{Loan::Part::Pack, Loan::Part::Index};

  // One that an earlier daemon left, or one that is yet to be taken.
  HeldPack(std::string stem, PackKeeper* keeper);

  // Links the files here, and hashes them. `origin` is the root of the tree that they are for.
  Status take(const Both<Fd>& files, const std::string& origin);
  // Whether it still holds what was taken. It is read again only if it may have been written.
  bool is_sound();
  void remove();

  std::string name() const;
  bool is_from(const std::string& origin) const;
  // Whether these are the held files themselves, or unchanged since they were found equal to them.
  bool stands_for(const Both<Fd>& files) const;
  void note_equal(const Both<Fd>& files);
  // The hashes of each file's chunks, one after another.
  Both<Hash> chunks() const;

  // Of the pack or the index. The bytes are not checked.
  Result<std::string> read(const Loan& loan) const;
  // The files' mode is the project's to change. One that shuts the owner out is answered by a copy.
  Status make_readable() const;

 private:
  struct Seal {
    Both<Hash> chunks;
    std::string stamp;  // of the held files, when they last had those hashes
    std::string origin;
    std::string twin;  // the stamp of other files with the same bytes
  };
  Seal seal() const;
  Status set_seal(Seal seal);
  Result<Both<Fd>> open() const;
  PackKeeper::Kept keep() const;

  std::string stem_;
  PackKeeper* keeper_;
  std::mutex checking_;
  bool was_sound_ = false;  // when the keeper was last asked
  mutable std::mutex sealing_;
  Seal seal_;
};

}  // namespace paddock::workspace
