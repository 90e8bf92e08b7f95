#include "workspace/intake.h"

#include <algorithm>

#include "base/fd.h"

namespace paddock::workspace {
namespace {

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
  std::string buffer;
  for (std::uint64_t at = 0;; at += chunk_bytes) {
    buffer.resize(std::min<std::uint64_t>(size - at, chunk_bytes));
    size_t filled = 0;
    for (size_t count = 1; count > 0 && filled < buffer.size(); filled += count) {
      ASSIGN(count, read_some(file, &buffer[filled], buffer.size() - filled));
    }
    if (filled > 0 || at == 0) TRY(intake.add(std::string_view(buffer).substr(0, filled)));
    if (filled < chunk_bytes) return intake.finish();
  }
}

Result<Node> store_bytes(ContentStore& content, std::string_view bytes, const Node& before) {
  Intake intake(content, before);
  for (size_t at = 0; at == 0 || at < bytes.size(); at += chunk_bytes)
    TRY(intake.add(bytes.substr(at, chunk_bytes)));
  return intake.finish();
}

}  // namespace paddock::workspace
