#include "workspace/patch.h"

#include <openssl/evp.h>
#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <array>

#include "base/crypto.h"
#include "workspace/line_diff.h"

namespace paddock::workspace {
namespace {

using Side = std::optional<Node>;

std::string git_quoted(const std::string& name) {
  std::string escaped;
  for (const unsigned char byte : name) {
    const bool is_odd = byte < ' ' || byte > '~' || byte == '"' || byte == '\\';
    escaped += is_odd ? fmt::format("\\{:03o}", byte) : std::string(1, static_cast<char>(byte));
  }
  return escaped == name && name.find(' ') == std::string::npos ? name : '"' + escaped + '"';
}

std::string mode_of(const Side& side) {
  if (!side) return "";
  if (side->type == Node::Type::Link) return "120000";
  return (side->mode & 0100) != 0 ? "100755" : "100644";
}

Status read_side(ContentStore& content, const Side& side, const Sink& sink) {
  return side ? read_bytes(content, *side, sink) : done;
}

// Nothing for a binary file.
Result<std::optional<std::string>> text_of_side(ContentStore& content, const Side& side) {
  std::optional<std::string> text;
  if (side && side->size > max_text_bytes) return text;
  std::string bytes;
  TRY(read_side(content, side, [&](std::string_view piece) -> Status {
    bytes += piece;
    return done;
  }));
  if (bytes.find('\0') == std::string::npos) text = std::move(bytes);
  return text;
}

// Git's name for the content, which a binary patch must state.
Result<std::string> blob_id(ContentStore& content, const Side& side) {
  std::string digest(20, '\0');
  if (!side) return hex(digest);
  const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> sum(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  if (!sum || EVP_DigestInit_ex(sum.get(), EVP_sha1(), nullptr) != 1)
    return fail("SHA-1 is not available");
  const Sink add = [&](std::string_view piece) -> Status {
    EVP_DigestUpdate(sum.get(), piece.data(), piece.size());
    return done;
  };
  TRY(add(fmt::format("blob {}", side->size) + '\0'));
  TRY(read_bytes(content, *side, add));
  EVP_DigestFinal_ex(sum.get(), reinterpret_cast<unsigned char*>(digest.data()), nullptr);
  return hex(digest);
}

constexpr size_t bytes_per_line = 52;

std::string base85_lines(std::string_view bytes) {
  constexpr std::string_view digits =
      "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
  std::string lines;
  for (size_t start = 0; start < bytes.size(); start += bytes_per_line) {
    const std::string_view line = bytes.substr(start, bytes_per_line);
    lines += digits[9 + line.size()];
    for (size_t at = 0; at < line.size(); at += 4) {
      std::uint32_t group = 0;
      for (size_t i = at; i < at + 4; ++i)
        group = group << 8 | (i < line.size() ? static_cast<unsigned char>(line[i]) : 0U);
      lines.append(5, ' ');
      for (size_t i = 1; i <= 5; ++i, group /= 85) lines[lines.size() - i] = digits[group % 85];
    }
    lines += '\n';
  }
  return lines;
}

Status write_literal(ContentStore& content, const Side& side, const Sink& sink) {
  z_stream stream{};
  if (deflateInit(&stream, Z_BEST_SPEED) != Z_OK) return fail("cannot compress");
  const std::unique_ptr<z_stream, int (*)(z_streamp)> ending(&stream, deflateEnd);
  std::string packed;
  const auto pack = [&](std::string_view piece, int flush) {
    stream.next_in = reinterpret_cast<const Bytef*>(piece.data());
    stream.avail_in = piece.size();
    std::array<char, 16 * kib> buffer{};
    for (stream.avail_out = 0; stream.avail_out == 0;) {
      stream.next_out = reinterpret_cast<Bytef*>(buffer.data());
      stream.avail_out = buffer.size();
      deflate(&stream, flush);
      packed.append(buffer.data(), buffer.size() - stream.avail_out);
    }
    const size_t ready = packed.size() - (flush == Z_FINISH ? 0 : packed.size() % bytes_per_line);
    const std::string lines = base85_lines(std::string_view(packed).substr(0, ready));
    packed.erase(0, ready);
    return sink(lines);
  };
  TRY(sink(fmt::format("literal {}\n", side ? side->size : 0)));
  TRY(read_side(content, side, [&](std::string_view piece) { return pack(piece, Z_NO_FLUSH); }));
  TRY(pack("", Z_FINISH));
  return sink("\n");
}

Status write_binary(ContentStore& content, const Change& change, const Sink& sink) {
  ASSIGN(const std::string from, blob_id(content, change.before));
  ASSIGN(const std::string to, blob_id(content, change.after));
  TRY(sink(fmt::format("index {}..{}\nGIT binary patch\n", from, to)));
  TRY(write_literal(content, change.after, sink));
  return write_literal(content, change.before, sink);
}

std::string heading(const Change& change) {
  const std::string was = mode_of(change.before);
  const std::string is = mode_of(change.after);
  const std::string line = fmt::format("diff --git {} {}\n", git_quoted("a/" + change.path),
                                       git_quoted("b/" + change.path));
  if (was.empty()) return fmt::format("{}new file mode {}\n", line, is);
  if (is.empty()) return fmt::format("{}deleted file mode {}\n", line, was);
  return was == is ? line : fmt::format("{}old mode {}\nnew mode {}\n", line, was, is);
}

}  // namespace

Result<PatchSize> write_patch(ContentStore& content, const Change& change, bool with_binary,
                              const Sink& sink) {
  const auto& [path, before, after] = change;
  if (before && after && before->type != after->type) {
    ASSIGN(const PatchSize gone, write_patch(content, {path, before, {}}, with_binary, sink));
    ASSIGN(const PatchSize made, write_patch(content, {path, {}, after}, with_binary, sink));
    return PatchSize{made.added, gone.removed, gone.is_binary || made.is_binary};
  }
  if (before && after && before->hash == after->hash) {
    if (mode_of(before) != mode_of(after)) TRY(sink(heading(change)));
    return PatchSize();
  }
  TRY(sink(heading(change)));
  ASSIGN(const auto old_text, text_of_side(content, before));
  ASSIGN(const auto new_text, text_of_side(content, after));
  const std::string from = before ? git_quoted("a/" + path) : "/dev/null";
  const std::string to = after ? git_quoted("b/" + path) : "/dev/null";
  if (!old_text || !new_text) {
    TRY(with_binary ? write_binary(content, change, sink)
                    : sink(fmt::format("Binary files {} and {} differ\n", from, to)));
    return PatchSize{0, 0, true};
  }
  const LineDiff diff = diff_lines(*old_text, *new_text);
  if (!diff.hunks.empty()) TRY(sink(fmt::format("--- {}\n+++ {}\n{}", from, to, diff.hunks)));
  return PatchSize{diff.added, diff.removed, false};
}

}  // namespace paddock::workspace
