#include "policy/daemon_config.h"

#include "policy/toml_reader.h"

namespace paddock::policy {

bool is_daemon_config(const Layer& file) {
  bool found = false;
  ignore(TomlTable::read_document(file.name, file.text,
                                  [&](TomlTable& root) { found = root.has("daemon"); }));
  return found;
}

Result<DaemonConfig> parse_daemon_config(const Layer& file) {
  DaemonConfig config;
  TRY(TomlTable::read_document(file.name, file.text, [&](TomlTable& root) {
    root.table("daemon", [&](TomlTable& table) { table.duration("idle_exit", config.idle_exit); });
  }));
  return config;
}

}  // namespace paddock::policy
