#include "jail/tool_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/json.h"
#include "base/units.h"

namespace paddock::jail {
namespace {

// Each store costs a mount.
constexpr size_t max_stores_of_a_kind = 32;

void note(const std::string& path, Strings& stores) {
  if (stores.size() == max_stores_of_a_kind || !exists(path) || is_folder(path)) return;
  if (const auto real = real_path(path); real && *real == path) stores.push_back(path);
}

void look_in_python(const std::string& folder, PrivateStores& stores) {
  for (const char* packages : {"site-packages", "dist-packages"}) {
    note(fmt::format("{}/{}/certifi/cacert.pem", folder, packages), stores.pem);
  }
}

void look_in_lib(const std::string& lib, PrivateStores& stores) {
  for (const std::string& name : list_folder(lib)) {
    if (name.starts_with("python")) look_in_python(join_path(lib, name), stores);
    if (name == "security") note(lib + "/security/cacerts", stores.java);
    if (name == "jvm") note(lib + "/jvm/lib/security/cacerts", stores.java);  // conda's
  }
}

void look_in_prefix(const std::string& prefix, PrivateStores& stores) {
  look_in_lib(prefix + "/lib", stores);
  note(prefix + "/jre/lib/security/cacerts", stores.java);
}

void look_in_versions(const std::string& folder, PrivateStores& stores) {
  for (const std::string& name : list_folder(folder)) {
    const std::string prefix = join_path(folder, name);
    if (!read_link(prefix)) look_in_prefix(prefix, stores);
  }
}

// What a stored profile cannot know, or a later layer may change.
StringMap blanks_of(const Command& command) {
  const auto value = [&](const std::string& name, const std::string& otherwise = "") {
    const auto found = command.environment.find(name);
    return found == command.environment.end() ? otherwise : found->second;
  };
  // Claude Code remembers an approved key by its end. Here that is the placeholder's.
  constexpr size_t tail_size = 20;
  const std::string key = value("ANTHROPIC_API_KEY");
  return {{"@ANTHROPIC_KEY_TAIL@", key.substr(key.size() - std::min(key.size(), tail_size))},
          {"@CODEX_KEY_NAME@", value("CODEX_API_KEY").empty() ? "OPENAI_API_KEY" : "CODEX_API_KEY"},
          {"@FOLDER@", command.folder},
          {"@OPENAI_BASE_URL@", value("OPENAI_BASE_URL", "https://api.openai.com/v1")}};
}

// As a JSON list, in the form that Chromium's policy takes.
std::string certificates_in(const std::string& file) {
  const auto text = read_file(file, 4 * mib);
  Strings found;
  bool is_inside = false;
  for (const std::string& line : split(text ? *text : "", "\r\n")) {
    if (line.starts_with("-----")) {
      is_inside = line == "-----BEGIN CERTIFICATE-----";
      if (is_inside) found.emplace_back();
    } else if (is_inside) {
      found.back() += line;
    }
  }
  return to_text(to_json(found));
}

std::string complete(std::string text, const Command& command, const Layout& layout) {
  text = replace_all(text, "\"~/", '"' + layout.home + '/');  // apt knows no "~"
  if (contains(text, "@AUTHORITIES@"))
    text = replace_all(text, "@AUTHORITIES@", certificates_in(layout.certificate_source));
  // A JSON string is a TOML string too.
  for (const auto& [blank, value] : blanks_of(command)) {
    text = replace_all(text, blank, to_quoted(value));
  }
  return text;
}

// The agent can write in `home`, so no link is followed, and whatever is in the way stays. Without
// the file a tool only asks its first-run questions, so a failure does not stop the start.
void seed(const std::string& home, const std::string& path, std::string_view text) {
  constexpr int folder_flags = O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
  Strings folders = split(path, "/");
  const std::string name = folders.back();
  folders.pop_back();
  Fd folder(open(home.c_str(), folder_flags));
  for (const std::string& next : folders) {
    mkdirat(folder.get(), next.c_str(), 0700);
    folder = Fd(openat(folder.get(), next.c_str(), folder_flags));
  }
  const Fd file(openat(folder.get(), name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (file && !write_all(file.get(), text)) unlinkat(folder.get(), name.c_str(), 0);
}

}  // namespace

PrivateStores find_private_stores(const std::set<std::string>& trees) {
  PrivateStores stores;
  for (const std::string& tree : trees) {
    const std::string name = name_of(tree);
    if (name == "lib") {
      look_in_lib(tree, stores);
    } else if (name_of(parent_of(tree)) == "lib" && name.starts_with("python")) {
      look_in_python(tree, stores);
    } else if (name == "versions") {
      look_in_versions(tree, stores);
    } else {
      look_in_prefix(tree, stores);
      look_in_versions(tree + "/versions", stores);         // pyenv
      look_in_versions(tree + "/candidates/java", stores);  // SDKMAN
    }
  }
  look_in_lib("/usr/local/lib", stores);
  for (const std::string& name : list_folder("/usr/lib/jvm")) {
    for (const char* lib : {"lib", "jre/lib"}) {
      note(fmt::format("/usr/lib/jvm/{}/{}/security/cacerts", name, lib), stores.java);
    }
  }
  return stores;
}

void place_tool_settings(Command& command, Layout& layout) {
  const StringMap files{{"PADDOCK_APT_CONF", "/etc/apt/apt.conf.d/paddock"},
                        {"PADDOCK_APT_LIST", "/etc/apt/sources.list"},
                        {"PADDOCK_APT_SOURCES", "/etc/apt/sources.list.d/paddock.sources"},
                        {"PADDOCK_CHROMIUM_FLAGS", "/etc/chromium.d/paddock"},
                        {"PADDOCK_CHROMIUM_POLICY", "/etc/chromium/policies/managed/paddock.json"},
                        {"PADDOCK_CLAUDE_SETTINGS", "/etc/claude-code/managed-settings.json"},
                        {"PADDOCK_CLAUDE_STATE", "~/.claude.json"},
                        {"PADDOCK_CODEX_CONFIG", "/etc/codex/config.toml"},
                        {"PADDOCK_DISPLAY_SCRIPT", "/run/paddock/bin/paddock-display"},
                        {"PADDOCK_GEMINI_POLICY", "~/.gemini/policies/paddock.toml"},
                        {"PADDOCK_GEMINI_SETTINGS", "~/.gemini/settings.json"},
                        {"PADDOCK_GITCONFIG", "/etc/gitconfig"},
                        {"PADDOCK_NPMRC", "/run/paddock/npmrc"},
                        {"PADDOCK_OPENCODE_MODELS", "~/.local/state/opencode/model.json"},
                        {"PADDOCK_OPENCODE_NPMRC", "~/.config/opencode/.npmrc"}};
  for (const auto& [variable, file] : files) {
    const auto setting = command.environment.extract(variable);
    if (!setting) continue;
    const std::string text = complete(setting.mapped(), command, layout);
    if (file.starts_with("~/")) {
      seed(layout.home_source, file.substr(2), text);
    } else {
      layout.files[file] += text;
      if (is_within(file, programs_folder))
        command.environment["PATH"] += fmt::format(":{}", programs_folder);
    }
  }
}

}  // namespace paddock::jail
