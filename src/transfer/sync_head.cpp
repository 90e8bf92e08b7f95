#include "transfer/sync_head.h"

#include <algorithm>

#include "base/crypto.h"

namespace paddock::transfer {
namespace {

constexpr std::string_view head_magic = "paddock sync 1\n";
constexpr size_t digest_length = 64;

}  // namespace

bool is_piece_name(const std::string& name) {
  return name.size() == digest_length && is_word(name, "");
}

Result<SyncHead> SyncHead::decode(std::string_view text) {
  const Error damaged = fail(Fault::Invalid, "its head is damaged, or of a later release");
  if (!text.starts_with(head_magic) || text.size() <= head_magic.size() + digest_length)
    return damaged;
  const std::string_view body = text.substr(head_magic.size() + digest_length + 1);
  if (text.substr(head_magic.size(), digest_length) != hex(sha256({body}))) return damaged;
  ASSIGN(const Json json, parse_json(body));
  ASSIGN(Label label, decode_label(member(json, "label")));
  SyncHead head{std::move(label), number_of(json, "checkpoint"), strings_of(json, "rows"),
                strings_of(json, "objects")};
  if (!std::ranges::all_of(head.rows, is_piece_name) ||
      !std::ranges::all_of(head.objects, is_piece_name))
    return damaged;
  return head;
}

std::string SyncHead::encode() const {
  const std::string body = to_text(JsonObject{{"label", contract::encode(label)},
                                              {"checkpoint", checkpoint},
                                              {"rows", to_json(rows)},
                                              {"objects", to_json(objects)}});
  return fmt::format("{}{}\n{}", head_magic, hex(sha256({body})), body);
}

}  // namespace paddock::transfer
