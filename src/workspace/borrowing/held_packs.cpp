#include "workspace/borrowing/held_packs.h"

#include <sys/stat.h>

#include "base/crypto.h"
#include "base/files.h"
#include "base/log.h"

namespace paddock::workspace {
namespace {

constexpr off_t smallest_held_pack = mib;

// A file with holes is not git's, and could claim any size at no cost to its maker.
bool is_solid(const Fd& file, off_t least) {
  struct stat info{};
  return fstat(file.get(), &info) == 0 && info.st_size >= least &&
         info.st_size / 4 <= (info.st_blocks * S_BLKSIZE) + smallest_held_pack;
}

}  // namespace

HeldPacks::HeldPacks(const std::string& store_folder, std::shared_ptr<PackKeeper> keeper)
    : folder_(store_folder + "/borrowed"), keeper_(std::move(keeper)) {
  for (const std::string& file : list_folder(folder_)) {
    const std::string name = file.substr(0, file.find('.'));
    if (name.size() == Loan::name_bytes && !packs_.contains(name))
      packs_[name] = std::make_shared<HeldPack>(join_path(folder_, name), keeper_.get());
  }
  if (const auto text = read_file(folder_ + "/losses", kib)) losses_ = *text;
}

HeldPacks::Pack HeldPacks::find(const std::string& name) const {
  const std::lock_guard lock(mutex_);
  const auto found = packs_.find(name);
  return found == packs_.end() ? nullptr : found->second;
}

std::vector<HeldPacks::Pack> HeldPacks::all() const {
  const std::lock_guard lock(mutex_);
  std::vector<Pack> packs;
  packs.reserve(packs_.size());
  for (const auto& [name, pack] : packs_) packs.push_back(pack);
  return packs;
}

std::shared_ptr<HeldPack> HeldPacks::hold(const std::string& stem, const std::string& origin) {
  if (!keeper_) return nullptr;
  HeldPack::Both<Fd> files;
  for (size_t i = 0; i < files.size(); ++i) {
    auto file = open_pack_file(stem + HeldPack::endings[i]);
    if (!file || !is_solid(*file, i == 0 ? smallest_held_pack : 1)) return nullptr;
    files[i] = std::move(*file);
  }
  for (const Pack& pack : all()) {
    if (pack->stands_for(files) && claim(pack)) return pack;
  }
  return take(files, origin);
}

HeldPacks::Pack HeldPacks::take(const HeldPack::Both<Fd>& files, const std::string& origin) {
  const std::string name = hex(random_bytes(Loan::name_bytes / 2));
  auto taken = std::make_shared<HeldPack>(join_path(folder_, name), keeper_.get());
  if (!make_private_folders(folder_) || !taken->take(files, origin)) {
    taken->remove();
    return nullptr;
  }
  // As for a pack that an undo has put back, or a copy of the project.
  const auto chunks = taken->chunks();
  for (const Pack& pack : all()) {
    if (pack->chunks() != chunks || !claim(pack)) continue;
    const bool is_unchanged = taken->is_sound() && taken->stands_for(files);
    taken->remove();
    if (is_unchanged) pack->note_equal(files);
    return pack;
  }
  const std::lock_guard lock(mutex_);
  return packs_[name] = taken;
}

bool HeldPacks::survives_check(const Pack& pack) {
  if (pack->is_sound()) return true;
  if (!has(pack->name())) return false;  // it was collected meanwhile
  log_line(fmt::format("the pack {}/{} was written in place; checkpoints have lost what it held",
                       folder_, pack->name()));
  const std::string losses = hex(random_bytes(8));
  // Unless that is stored, the pack stays for the next daemon to find out about.
  if (replace_file(folder_ + "/losses", losses)) pack->remove();
  const std::lock_guard lock(mutex_);
  losses_ = losses;
  packs_.erase(pack->name());
  return false;
}

void HeldPacks::check(const std::string& origin) {
  for (const Pack& pack : all()) {
    if (pack->is_from(origin)) survives_check(pack);
  }
}

std::string HeldPacks::losses() const {
  const std::lock_guard lock(mutex_);
  return losses_;
}

Result<std::string> HeldPacks::read_blob(const HeldPack& pack, const Loan& loan, bool afresh) {
  const std::lock_guard lock(reading_);
  if (afresh) {
    reader_.reset();
    TRY(pack.make_readable());
  }
  if (!reader_) {
    ASSIGN(BlobReader started, BlobReader::start(folder_));
    return reader_.emplace(std::move(started)).read(loan);
  }
  return reader_->read(loan);
}

Result<std::string> HeldPacks::read(const Loan& loan, const Hash& hash) {
  const Error lost =
      fail(Fault::Invalid, "it was changed in place while Paddock could not copy it first");
  const Pack pack = find(loan.pack);
  Result<std::string> bytes = lost;
  // The keeper may have put a copy in the place of a file that was open, or the reader have left.
  for (int tries = 0; pack && !bytes && tries < 2; ++tries) {
    bytes = loan.part == Loan::Part::Blob ? read_blob(*pack, loan, tries > 0) : pack->read(loan);
    if (bytes && sha256({*bytes}) != hash) bytes = lost;
  }
  if (!bytes) return bytes.error().within("cannot read a checkpoint's file from a pack of git's");
  return bytes;
}

Status HeldPacks::collect(const std::function<Result<bool>(const std::string& name)>& is_needed) {
  std::unique_lock lock(mutex_);
  idle_.clear();
  for (const auto& [name, pack] : packs_) {
    if (pack.use_count() == 1) idle_.insert(name);
  }
  const std::set<std::string> names = idle_;
  lock.unlock();
  for (const std::string& name : names) {
    ASSIGN(const bool needed, is_needed(name));
    if (!needed) let_go_if_idle(name);
  }
  return done;
}

void HeldPacks::let_go_if_idle(const std::string& name) {
  std::unique_lock lock(mutex_);
  if (!idle_.contains(name)) return;
  const auto entry = packs_.extract(name);
  lock.unlock();
  if (entry) entry.mapped()->remove();
  const std::lock_guard reading(reading_);
  reader_.reset();  // it may have the pack open
}

bool HeldPacks::claim(const Pack& pack) {
  if (!survives_check(pack)) return false;
  const std::lock_guard lock(mutex_);
  idle_.erase(pack->name());
  return packs_.contains(pack->name());
}

}  // namespace paddock::workspace
