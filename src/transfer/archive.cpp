#include "transfer/archive.h"

#include <fcntl.h>
#include <unistd.h>

#include <climits>

#include "base/crypto.h"
#include "base/files.h"
#include "base/spool.h"

namespace paddock::transfer {
namespace {

constexpr std::string_view archive_magic = "paddock archive 1\n";

Status check_magic(std::string_view start) {
  if (start.starts_with(archive_magic)) return done;
  if (start.starts_with("paddock archive ") && start.size() >= archive_magic.size())
    return fail(Fault::Invalid, "this release reads only version 1 of the format; upgrade Paddock");
  return fail(Fault::Invalid, "it is not a Paddock archive");
}

}  // namespace

Result<Label> decode_label(const Json& json) {
  ASSIGN(Label label, contract::decode<Label>(json));
  if (!is_word(label.id, "") || label.id.size() > 64 || !is_word(label.name, "-_."))
    return fail(Fault::Invalid, "its sandbox has no sound name or id");
  if (contains(split(label.folder, "/"), "..") || label.folder.starts_with('/'))
    return fail(Fault::Invalid, "its command's folder lies outside the project");
  for (const std::string& path : {label.folder, label.project, label.home}) {
    if (path.size() > PATH_MAX || path.find('\0') != std::string::npos)
      return fail(Fault::Invalid, "its label has an unsound path");
  }
  return label;
}

Status ArchiveWriter::begin(const Label& label) {
  const std::string text = to_text(contract::encode(label));
  if (text.size() > max_label_bytes / 2)
    return fail(Fault::TooLarge, "its last command is too long for an archive");
  TRY(write_all(file(), archive_magic));
  return add('L', text);
}

Result<Label> read_label(std::string_view start) {
  TRY(check_magic(start));
  store::FrameReader reader{[&](std::uint64_t offset, size_t size) -> Result<std::string> {
                              return std::string(start.substr(offset, size));
                            },
                            archive_magic.size()};
  ASSIGN(const store::Frame frame, reader.next(max_label_bytes));
  if (frame.kind != 'L') return fail(Fault::Invalid, "it has no label");
  ASSIGN(const Json json, parse_json(frame.bytes));
  return decode_label(json);
}

Status read_items(int file, char kind, std::int64_t limit, const ItemSink& sink) {
  store::FrameReader reader{
      [&](std::uint64_t offset, size_t size) { return read_part(file, offset, size); },
      archive_magic.size()};
  TRY(reader.next(max_label_bytes));
  for (;;) {
    ASSIGN(const store::Frame frame, reader.next(max_piece_bytes));
    if (frame.kind == 'E') break;
    if (frame.kind != rows_piece && frame.kind != objects_piece)
      return fail(Fault::Invalid, "it has a piece of an unknown kind");
    if (frame.kind == kind) TRY(store::unpack_piece(frame.bytes, limit, sink));
  }
  ASSIGN(const std::string rest, read_part(file, reader.offset, 1));
  if (!rest.empty()) return fail(Fault::Invalid, "it goes on after its end");
  return done;
}

}  // namespace paddock::transfer
