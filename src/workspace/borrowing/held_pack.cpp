#include "workspace/borrowing/held_pack.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <future>
#include <thread>

#include "base/crypto.h"
#include "base/files.h"
#include "workspace/tree.h"

namespace paddock::workspace {
namespace {

constexpr size_t max_seal_bytes = 64 * mib;
constexpr unsigned max_hashing_threads = 8;

std::string stamp_of_both(const HeldPack::Both<Fd>& files) {
  std::string stamp;
  for (const Fd& file : files) {
    struct stat info{};
    fstat(file.get(), &info);
    stamp += fmt::format("{}:{}:{}.{} ", info.st_ino, info.st_size, info.st_ctim.tv_sec,
                         info.st_ctim.tv_nsec);
  }
  return stamp;
}

Status read_chunk(const Fd& file, size_t number, std::string& bytes) {
  bytes.resize(chunk_bytes);
  size_t filled = 0;
  for (ssize_t count = 1; count > 0 && filled < bytes.size(); filled += count) {
    count = pread(file.get(), &bytes[filled], bytes.size() - filled,
                  static_cast<off_t>((number * chunk_bytes) + filled));
    if (count < 0) return os_error("cannot read a pack");
  }
  bytes.resize(filled);
  return done;
}

// A first start waits for this, so every core helps.
Result<Hash> hash_chunks(const Fd& file) {
  struct stat info{};
  if (fstat(file.get(), &info) != 0) return os_error("cannot examine a pack");
  const size_t count = (info.st_size + chunk_bytes - 1) / chunk_bytes;
  const size_t threads = std::clamp(std::thread::hardware_concurrency(), 1U, max_hashing_threads);
  Strings hashes(count);
  const auto hash_share = [&](size_t share) -> Status {
    std::string bytes;
    for (size_t at = count * share / threads; at < count * (share + 1) / threads; ++at) {
      TRY(read_chunk(file, at, bytes));
      hashes[at] = sha256({bytes});
    }
    return done;
  };
  std::vector<std::future<Status>> shares(threads);
  for (size_t share = 0; share < threads; ++share) shares[share] = std::async(hash_share, share);
  for (std::future<Status>& share : shares) TRY(share.get());
  return join(hashes, "");
}

Result<HeldPack::Both<Hash>> hash_both(const HeldPack::Both<Fd>& files) {
  HeldPack::Both<Hash> chunks;
  ASSIGN(chunks[0], hash_chunks(files[0]));
  ASSIGN(chunks[1], hash_chunks(files[1]));
  return chunks;
}

Status link_to(const Fd& file, const std::string& path) {
  ASSIGN(const Fd clone, open_file(path, O_WRONLY | O_CREAT | O_EXCL, 0600));
  if (ioctl(clone.get(), FICLONE, file.get()) == 0 && fsync(clone.get()) == 0) return done;
  unlink(path.c_str());
  // Asked first, since a link that came to nothing would still have changed the file's ctime.
  if (!can_be_leased(file)) return os_error("cannot have a lease on it");
  if (linkat(AT_FDCWD, path_of(file).c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) != 0)
    return os_error("cannot link it");
  return done;
}

}  // namespace

HeldPack::HeldPack(std::string stem, PackKeeper* keeper) : stem_(std::move(stem)), keeper_(keeper) {
  const auto text = read_file(stem_ + ".seal", max_seal_bytes);
  const Strings lines = text ? split(*text, "\n") : Strings();
  if (lines.size() != 5) return;
  const auto line = [&](size_t number) { return base64_decode(lines[number]).value_or(""); };
  seal_ = {{line(0), line(1)}, line(2), line(3), line(4)};
}

HeldPack::Seal HeldPack::seal() const {
  const std::lock_guard lock(sealing_);
  return seal_;
}

Status HeldPack::set_seal(Seal seal) {
  std::string text;
  for (const std::string& line :
       {seal.chunks[0], seal.chunks[1], seal.stamp, seal.origin, seal.twin})
    text.append(base64_encode(line)).push_back('\n');
  {
    const std::lock_guard lock(sealing_);
    seal_ = std::move(seal);
  }
  // This also makes the links beside it durable.
  return replace_file(stem_ + ".seal", text);
}

Result<HeldPack::Both<Fd>> HeldPack::open() const {
  Both<Fd> files;
  ASSIGN(files[0], open_pack_file(stem_ + endings[0]));
  ASSIGN(files[1], open_pack_file(stem_ + endings[1]));
  return files;
}

PackKeeper::Kept HeldPack::keep() const {
  using Kept = PackKeeper::Kept;
  if (keeper_ == nullptr) return Kept::No;
  const Kept pack = keeper_->keep(stem_ + endings[0]);
  const Kept index = keeper_->keep(stem_ + endings[1]);
  return pack == Kept::AllAlong || index == Kept::No ? index : pack;
}

Status HeldPack::take(const Both<Fd>& files, const std::string& origin) {
  const std::lock_guard lock(checking_);
  const std::string twin = stamp_of_both(files);
  for (size_t i = 0; i < files.size(); ++i) TRY(link_to(files[i], stem_ + endings[i]));
  if (keep() == PackKeeper::Kept::No) return fail("it cannot be kept from being written");
  ASSIGN(const Both<Fd> held, open());
  ASSIGN(Both<Hash> chunks, hash_both(held));
  const std::string stamp = stamp_of_both(held);
  was_sound_ = keep() == PackKeeper::Kept::AllAlong;
  if (!was_sound_) return fail("it is being written");
  return set_seal({std::move(chunks), stamp, origin, twin});
}

bool HeldPack::is_sound() {
  const std::lock_guard lock(checking_);
  const bool was_kept = keep() == PackKeeper::Kept::AllAlong && was_sound_;
  was_sound_ = false;
  // Only what shows the bytes to be gone counts, and not a failure that may pass.
  const auto held = open();
  if (!held) return held.error().code != ENOENT;
  Seal now = seal();
  // Git touches a pack whenever it would have written an object that is in it.
  if (const std::string stamp = stamp_of_both(*held); stamp != now.stamp) {
    if (!was_kept) {
      const auto chunks = hash_both(*held);
      if (!chunks) return true;
      if (*chunks != now.chunks) return now.stamp.empty();
    }
    now.stamp = stamp;
    ignore(set_seal(std::move(now)));
  }
  was_sound_ = true;
  return true;
}

void HeldPack::remove() {
  const std::string folder = parent_of(stem_);
  const bool was_linked = is_present(stem_ + endings[0]);
  for (const std::string& file : list_folder(folder)) {
    if (file.starts_with(name())) unlink(join_path(folder, file).c_str());
  }
  if (was_linked) keep();  // so that the keeper closes them
}

std::string HeldPack::name() const {
  return name_of(stem_);
}

bool HeldPack::is_from(const std::string& origin) const {
  const std::lock_guard lock(sealing_);
  return seal_.origin == origin;
}

bool HeldPack::stands_for(const Both<Fd>& files) const {
  const std::lock_guard lock(sealing_);
  return !seal_.stamp.empty() && ((identity_of(files[0]) == identity_of(stem_ + endings[0]) &&
                                   identity_of(files[1]) == identity_of(stem_ + endings[1])) ||
                                  seal_.twin == stamp_of_both(files));
}

void HeldPack::note_equal(const Both<Fd>& files) {
  const std::lock_guard lock(checking_);
  Seal now = seal();
  now.twin = stamp_of_both(files);
  ignore(set_seal(std::move(now)));
}

HeldPack::Both<Hash> HeldPack::chunks() const {
  return seal().chunks;
}

Result<std::string> HeldPack::read(const Loan& loan) const {
  ASSIGN(const Fd file, open_pack_file(stem_ + endings[loan.part == parts[0] ? 0 : 1]));
  std::string bytes;
  TRY(read_chunk(file, loan.chunk, bytes));
  return bytes;
}

Status HeldPack::make_readable() const {
  for (const char* ending : endings) {
    const std::string path = stem_ + ending;
    if (access(path.c_str(), R_OK) == 0) continue;
    ASSIGN(const Fd file, open_pack_file(path));
    TRY(replace_with_copy(path, file));
  }
  return done;
}

}  // namespace paddock::workspace
