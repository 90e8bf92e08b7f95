#include "workspace/ledger.h"

#include <algorithm>
#include <charconv>

#include "base/text.h"
#include "workspace/intake.h"

namespace paddock::workspace {
namespace {

template <typename Number>
bool take_noted_number(std::string_view& line, Number& number) {
  const auto [end, error] = std::from_chars(line.begin(), line.end(), number);
  if (error != std::errc() || end == line.end()) return false;
  line = {end + 1, line.end()};
  return true;
}

Result<std::vector<Noted>> read_noted(ContentStore& content, const Node& file) {
  std::string text;
  TRY(read_bytes(content, file, [&](std::string_view piece) {
    text += piece;
    return Status(done);
  }));
  std::vector<Noted> names;
  for (const std::string& whole : split(text, std::string_view("\0", 1))) {
    std::string_view line = whole;
    Noted& noted = names.emplace_back();
    std::uint8_t kind = 0;
    if (!take_noted_number(line, kind) || !take_noted_number(line, noted.inode) ||
        !take_noted_number(line, noted.size) || !take_noted_number(line, noted.mtime_ns))
      return fail(Fault::Invalid, "a checkpoint's list of what it left out is damaged");
    noted.kind = static_cast<Noted::Kind>(kind);
    noted.name = line;
  }
  return names;
}

}  // namespace

Result<Hash> write_ledger(ContentStore& content, const std::vector<Noted>& names,
                          const Hash& before) {
  std::string text;
  std::vector<Entry> entries;
  size_t count = 0;
  for (const Noted& noted : names) {
    text += fmt::format("{}/{}/{}/{}/{}", static_cast<int>(noted.kind), noted.inode, noted.size,
                        noted.mtime_ns, noted.name);
    text += '\0';
    ++count;
    if (noted.kind == Noted::Kind::Folder)
      entries.push_back({std::to_string(count), {Node::Type::Folder, 0, 0, noted.inner}});
  }
  const auto old = read_folder(content, before);
  ASSIGN(Node file, store_bytes(content, text, old && !old->empty() ? old->front().node : Node()));
  entries.push_back({"0", std::move(file)});
  return write_folder(content, std::move(entries), before);
}

Result<const std::vector<Noted>*> LedgerReader::names_in(const Hash& folder) {
  if (const auto known = folders_.find(folder); known != folders_.end()) return &known->second;
  ASSIGN(const auto entries, read_folder(content_, folder));
  std::vector<Noted> names;
  for (const Entry& entry : entries) {
    const auto place = static_cast<size_t>(parse_number(entry.name).value_or(0));
    if (place == 0) {
      ASSIGN(names, read_noted(content_, entry.node));
    } else if (place <= names.size()) {
      names[place - 1].inner = entry.node.hash;
    }
  }
  return &folders_.emplace(folder, std::move(names)).first->second;
}

Result<const Noted*> LedgerReader::find(const Hash& ledger, std::string_view path) {
  const Noted* noted = nullptr;
  for (const std::string& name : split(path, "/")) {
    ASSIGN(const auto* names, names_in(noted == nullptr ? ledger : noted->inner));
    const auto found = std::ranges::lower_bound(*names, name, {}, &Noted::name);
    noted = found != names->end() && found->name == name ? &*found : nullptr;
    if (noted == nullptr || noted->is_left_out()) break;
  }
  return noted;
}

Status LedgerReader::for_each(const Hash& ledger, const Each& each, const std::string& prefix) {
  ASSIGN(const auto* names, names_in(ledger));
  for (const Noted& noted : *names) {
    const std::string path = prefix + noted.name;
    each(path, noted);
    if (!noted.inner.empty()) TRY(for_each(noted.inner, each, path + "/"));
  }
  return done;
}

}  // namespace paddock::workspace
