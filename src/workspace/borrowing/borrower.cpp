#include "workspace/borrowing/borrower.h"

#include <unistd.h>

#include "base/crypto.h"
#include "base/files.h"
#include "base/log.h"
#include "workspace/git.h"
#include "workspace/intake.h"

namespace paddock::workspace {
namespace {

// Below the first, a loan is hardly smaller than the bytes. A blob is read whole, hence the second.
constexpr std::uint64_t smallest_blob = 256;
constexpr std::uint64_t largest_blob = 128 * mib;
// Fewer bytes than this are copied in less time than a reader takes to start.
constexpr size_t worth_a_reader = 256 * kib;
constexpr size_t max_waiting_bytes = 32 * mib;
constexpr std::chrono::nanoseconds patience_for_a_byte(1000);

struct PackFile {
  std::string stem;
  size_t which;  // of HeldPack::Both
};

std::optional<PackFile> as_pack_file(std::string_view path) {
  for (size_t which = 0; which < HeldPack::endings.size(); ++which) {
    const std::string_view ending = HeldPack::endings[which];
    if (path.ends_with(ending) && parent_of(path).ends_with("/objects/pack"))
      return PackFile{std::string(path.substr(0, path.size() - ending.size())), which};
  }
  return std::nullopt;
}

bool is_hidden_by(const ScopeFilter& filter, std::string path) {
  for (; path != "/"; path = parent_of(path)) {
    if (filter.hides(path)) return true;
  }
  return false;
}

Result<std::string> read_up_to(int file, size_t size) {
  std::string bytes(size, '\0');
  size_t filled = 0;
  for (size_t count = 1; count > 0 && filled < size; filled += count) {
    ASSIGN(count, read_some(file, &bytes[filled], size - filled));
  }
  bytes.resize(filled);
  return bytes;
}

}  // namespace

Borrower::Borrower(ContentStore& content, std::string root, const ScopeFilter& filter)
    : content_(content), root_(std::move(root)) {
  content_.packs().check(root_);
  const std::string folder = repository_outside(root_).value_or(root_ + "/.git") + "/objects/pack";
  for (const std::string& name : list_folder(folder)) {
    const std::string path = join_path(folder, name);
    if (name.ends_with(".pack") && !is_hidden_by(filter, path)) holds(path);
  }
}

HeldPack* Borrower::pack_at(const std::string& stem) {
  const auto [entry, is_new] = packs_.try_emplace(stem);
  if (is_new) entry->second = content_.packs().hold(stem, root_);
  if (is_new && entry->second) {
    unsearched_.push_back(entry->second->name());
    has_packs_ = true;
  }
  return entry->second.get();
}

bool Borrower::holds(const std::string& path) {
  const std::optional<PackFile> file = as_pack_file(path);
  return file && pack_at(file->stem) != nullptr;
}

Result<Node> Borrower::store(const std::string& path, int file, std::uint64_t size,
                             const Node& before) {
  if (const std::optional<PackFile> found = as_pack_file(path)) {
    // It may have been written or replaced since it was held.
    const auto pack = content_.packs().hold(found->stem, root_);
    const Hash chunks = pack ? pack->chunks()[found->which] : "";
    if (pack && chunks.size() / hash_bytes == (size + chunk_bytes - 1) / chunk_bytes)
      return lend({pack->name(), HeldPack::parts[found->which]}, chunks, size);
  }
  // What has changed since the last capture is seldom in a pack, and is kept as a difference.
  if (!has_packs_ || has_given_up_ || !before.hash.empty() || size < smallest_blob ||
      size > largest_blob)
    return store_file(content_, file, size, before);
  ASSIGN(std::string bytes, read_up_to(file, size));
  return offer(std::move(bytes));
}

Result<Node> Borrower::lend(Loan loan, const Hash& chunks, std::uint64_t size) {
  for (size_t at = 0; at < chunks.size(); at += hash_bytes, ++loan.chunk)
    TRY(content_.put_borrowed(chunks.substr(at, hash_bytes), loan));
  if (size > chunk_bytes) TRY(content_.put(chunks));
  return Node{Node::Type::File, 0, size, hash_of_file(chunks)};
}

// The reader works on one core while the walk goes on with the next files on another.
Result<Node> Borrower::offer(std::string bytes) {
  Hash chunks = hashes_of_chunks(bytes);
  Node node{Node::Type::File, 0, bytes.size(), hash_of_file(chunks)};
  ASSIGN(const bool is_known, content_.has(chunks.substr(0, hash_bytes)));
  if (is_known && bytes.size() <= chunk_bytes) return node;
  std::string blob = sha1({fmt::format("blob {}", bytes.size()) + '\0', bytes});
  waiting_bytes_ += bytes.size();
  waiting_.push_back({std::move(bytes), std::move(chunks), std::move(blob)});
  const auto is_full = [this] {
    return waiting_.size() >= BlobReader::max_searches || waiting_bytes_ > max_waiting_bytes;
  };
  if (reader_ || is_full() || waiting_bytes_ >= worth_a_reader) send_searches();
  while (is_full()) TRY(settle_first());
  return node;
}

void Borrower::send_searches() {
  const auto send = [this]() -> Status {
    if (!reader_) {
      ASSIGN(BlobReader started, BlobReader::start(content_.packs().folder()));
      reader_.emplace(std::move(started));
    }
    for (const std::string& name : std::exchange(unsearched_, {})) TRY(reader_->add(name));
    for (; searches_ < waiting_.size(); ++searches_) TRY(reader_->search(waiting_[searches_].blob));
    return done;
  };
  if (const Status sent = send(); !sent) give_up(sent.error());
}

void Borrower::give_up(const Error& why) {
  log_line(why.within(fmt::format("copying the files of {} that git may have", root_)).message);
  has_given_up_ = true;
  searches_ = 0;
  reader_.reset();
}

// A pack's index can say anything, so only the hash of what really came out of it counts.
Status Borrower::settle_first() {
  const Candidate first = std::move(waiting_.front());
  waiting_.pop_front();
  waiting_bytes_ -= first.bytes.size();
  if (reader_ && searches_ > 0) {
    --searches_;
    const auto began = std::chrono::steady_clock::now();
    const auto found = reader_->next_answer();
    patience_ += (patience_for_a_byte * static_cast<std::int64_t>(first.bytes.size())) -
                 (std::chrono::steady_clock::now() - began);
    if (!found || patience_.count() < 0) {
      give_up(found ? fail("its packs take too long to read") : found.error());
    } else if (found->hash == hash_of_file(first.chunks)) {
      TRY(lend({found->pack, Loan::Part::Blob, 0, first.blob}, first.chunks, first.bytes.size()));
      return done;
    }
  }
  TRY(store_bytes(content_, first.bytes, {}));
  return done;
}

Status Borrower::settle() {
  while (!waiting_.empty()) TRY(settle_first());
  return done;
}

}  // namespace paddock::workspace
