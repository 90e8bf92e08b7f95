#include "secrets/safekeeping.h"

#include "base/crypto.h"
#include "base/files.h"
#include "base/log.h"
#include "base/state_folder.h"
#include "secrets/masker.h"

namespace paddock::secrets {
namespace {

Result<std::string> write_copy(const std::string& path, std::string_view bytes) {
  TRY(make_private_folders(parent_of(path)));
  TRY(replace_file(path, bytes));
  return path;
}

}  // namespace

Safekeeping::Safekeeping(const std::string& home, const std::string& project)
    : folder_(fmt::format("{}/{}-{}", folder_in(home), name_of(project).substr(0, 100),
                          hex(sha256({project})).substr(0, 8))) {}

std::string Safekeeping::folder_in(const std::string& home) {
  return join_path(home.starts_with('/') ? home : home_folder(), ".local/share/paddock/replaced");
}

// One folder for each file, whose path may be longer than a name can be.
std::string Safekeeping::stem_for(const std::string& name) const {
  return fmt::format("{}/{}-{}", folder_, hex(sha256({name})).substr(0, 8),
                     name_of(name).substr(0, 100));
}

Result<std::string> Safekeeping::keep(const std::string& name, std::string_view bytes) const {
  return write_copy(join_path(stem_for(name), format_time(now_ms())), bytes);
}

Result<std::string> Safekeeping::keep_edit(const std::string& name, std::string_view bytes) const {
  return write_copy(stem_for(name) + ".from-agent", bytes);
}

KeyRing Safekeeping::keys_of(const std::string& name, const Masking& masking) const {
  KeyRing keys;
  for (const std::string& copy : list_folder(stem_for(name))) {
    const auto bytes = read_file(join_path(stem_for(name), copy), max_file_bytes);
    const auto masked = bytes ? masking.mask(*bytes) : bytes.error();
    if (!masked) continue;
    for (const Key& key : masked->keys) keys.emplace(key.placeholder, key);
  }
  return keys;
}

}  // namespace paddock::secrets
