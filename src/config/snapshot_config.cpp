#include "config/snapshot_config.h"

#include "base/crypto.h"
#include "base/files.h"
#include "policy/fields.h"
#include "policy/presets.h"
#include "policy/toml_reader.h"
#include "profiles/loader.h"

namespace paddock::config {
namespace {

void read_snapshot(policy::TomlTable& table, const std::string& folder, Snapshot& snapshot) {
  table.string("from", [&](const std::string& text) -> Status {
    if (text.empty() || text.starts_with('~') || contains(text, "://"))
      return fail(R"(write "host", or the path of a tarball or an OCI image layout, without ~)");
    if (text != "host") snapshot.from = join_path(folder, text);
    return done;
  });
  table.string("tag", snapshot.tag);
  table.string("setup", snapshot.setup);
  table.flag("root", snapshot.root);
  table.duration("every", snapshot.every);
  profiles::Loader loader("/nonexistent");
  table.one_or_list("profile", [&](const std::string& target) -> Status {
    TRY(loader.add(policy::is_preset(target) ? target : join_path(folder, target)));
    TRY(policy::combine(loader.layers()));
    return done;
  });
  snapshot.profile = loader.layers();
  if (!table.has("from") && !table.has("setup"))
    table.problem("setup", R"(is missing; add the command, like setup = "npm ci")");
}

}  // namespace

std::string Snapshot::fingerprint() const {
  return hex(
      sha256({to_text(JsonArray{from, tag, setup, root, profiles::layers_to_json(profile)})}));
}

void read_snapshot_config(policy::TomlTable& root, const std::string& folder,
                          SnapshotConfig& snapshots) {
  root.table("snapshots", [&](policy::TomlTable& table) {
    for (const std::string& name : table.keys()) {
      if (const Status valid = policy::check_snapshot_name(name); !valid)
        table.problem(name, valid.error().message);
      table.table(name,
                  [&](policy::TomlTable& entry) { read_snapshot(entry, folder, snapshots[name]); });
    }
  });
}

}  // namespace paddock::config
