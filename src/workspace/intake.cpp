#include "workspace/intake.h"

#include <algorithm>

#include "base/spool.h"

namespace paddock::workspace {
namespace {

constexpr std::uint64_t long_file_bytes = 4 * chunk_bytes;

// Gathers a file's chunks, in order.
class Intake {
 public:
  Intake(ContentStore& content, const Node& before) : content_(content) {
    if (before.type != Node::Type::File) return;
    if (auto chunks = chunks_of(content, before)) earlier_ = std::move(*chunks);
    if (before.size > chunk_bytes) earlier_list_ = before.hash;
  }

  Status add(std::string_view chunk) {
    const size_t index = node_.size / chunk_bytes;
    ASSIGN(const Hash hash, content_.put(chunk, index < earlier_.size() ? earlier_[index] : ""));
    node_.hash += hash;
    node_.size += chunk.size();
    return done;
  }

  void add_stored(const Hash& chunk) {
    node_.hash += chunk;
    node_.size += chunk_bytes;
  }

  // The rest of the file.
  Status add_from(int file, std::uint64_t size) {
    for (bool is_full = true; is_full;) {
      const size_t wanted = std::min<std::uint64_t>(size - node_.size, chunk_bytes);
      ASSIGN(const std::string chunk, read_part(file, node_.size, wanted));
      if (!chunk.empty() || node_.size == 0) TRY(add(chunk));
      is_full = chunk.size() == chunk_bytes;
    }
    return done;
  }

  Result<Node> finish() {
    if (node_.size > chunk_bytes) {
      ASSIGN(node_.hash, content_.put(node_.hash, earlier_list_));
    }
    return node_;
  }

 private:
  ContentStore& content_;
  std::vector<Hash> earlier_;
  Hash earlier_list_;
  Node node_;
};

}  // namespace

Result<Node> store_file(ContentStore& content, int file, std::uint64_t size, const Node& before) {
  Intake intake(content, before);
  TRY(intake.add_from(file, size));
  return intake.finish();
}

bool may_have_grown(const Node& before, std::uint64_t size) {
  return before.type == Node::Type::File && before.size >= long_file_bytes && size >= before.size;
}

Result<Node> store_end_of_file(ContentStore& content, int file, std::uint64_t size,
                               const Node& before, std::vector<Hash>& presumed) {
  ASSIGN(presumed, chunks_of(content, before));
  presumed.resize(before.size / chunk_bytes);
  Intake intake(content, before);
  for (const Hash& chunk : presumed) intake.add_stored(chunk);
  TRY(intake.add_from(file, size));
  return intake.finish();
}

Result<Node> store_bytes(ContentStore& content, std::string_view bytes, const Node& before) {
  Intake intake(content, before);
  for (size_t at = 0; at == 0 || at < bytes.size(); at += chunk_bytes)
    TRY(intake.add(bytes.substr(at, chunk_bytes)));
  return intake.finish();
}

}  // namespace paddock::workspace
