#include "config/storage_config.h"

#include "config/daemon_config.h"
#include "policy/toml_reader.h"

namespace paddock::config {
namespace {

void read_storage(policy::TomlTable& table, StorageConfig& storage) {
  table.string("bucket", [&](const std::string& text) -> Status {
    storage.bucket = trim(text);
    if (is_bucket_name(storage.bucket)) return done;
    return fail("write the bucket's name alone, without s3:// or a path");
  });
  table.string("prefix", [&](const std::string& text) -> Status {
    const std::string plain = join(split(text, "/"), "/");
    storage.prefix = plain.empty() ? "" : plain + "/";
    if (plain.empty() || is_plain_key(plain)) return done;
    return fail(R"(write a plain path, like "teams/paddock")");
  });
  table.string("region", [&](const std::string& text) -> Status {
    storage.region = lower(trim(text));
    if (is_word(storage.region, "-")) return done;
    return fail(R"(write a region, like "eu-west-1")");
  });
  storage.endpoint = {true, {fmt::format("s3.{}.amazonaws.com", storage.region), 443}, "/"};
  table.string("endpoint", [&](const std::string& text) -> Status {
    ASSIGN(storage.endpoint, policy::Url::parse(trim(text)));
    if (storage.endpoint.target == "/") return done;
    return fail("write the server's URL without a path");
  });
  table.string("keys", [&](const std::string& text) -> Status {
    storage.keys = {text.substr(0, text.find(':')),
                    std::string(trim(text.substr(text.find(':') + 1)))};
    const std::string& locator = storage.keys.locator;
    if (text.starts_with("systemd:") && is_word(locator, "-_.")) return done;
    if (text.starts_with("command:") && !locator.empty() && locator.find('\0') == std::string::npos)
      return done;
    return fail(R"(write "systemd:NAME" or "command:TEXT", or leave it out for storage-keys in )"
                "the state folder");
  });
  if (!table.has("bucket")) table.problem("bucket", R"(is missing; add bucket = "NAME")");
}

}  // namespace

void read_storage_config(policy::TomlTable& root, DaemonConfig& config) {
  root.table("storage", [&](policy::TomlTable& table) {
    if (root.has("storage")) read_storage(table, config.storage);
  });
}

bool is_bucket_name(std::string_view name) {
  return is_word(name, "-._") && is_word(name.substr(0, 1), "") && name.size() <= 255;
}

bool is_plain_key(std::string_view key) {
  const Strings parts = split(key, "/");
  return !key.empty() && key.size() <= 1024 && join(parts, "/") == key && !contains(parts, ".") &&
         !contains(parts, "..") && !contains(key, "\\") && printable(key) == key;
}

}  // namespace paddock::config
