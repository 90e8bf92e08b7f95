#include "config/e2b_config.h"

#include "config/daemon_config.h"
#include "policy/toml_reader.h"

namespace paddock::config {

void read_e2b_config(policy::TomlTable& root, DaemonConfig& config) {
  root.table("e2b", [&](policy::TomlTable& table) {
    read_listener(table, PlainHttp::OnLoopback, config.e2b);
  });
}

}  // namespace paddock::config
