#include <unistd.h>

#include "base/files.h"
#include "base/process.h"
#include "profiles/loader.h"
#include "profiles/mirrors.h"

namespace paddock::profiles {
namespace {

constexpr std::string_view variable_prefix = "npm_config_";
constexpr std::string_view advice = "set npm_config_registry to the registry's address";

struct Setting {
  std::string value;     // as written, with any ${NAME}
  std::string file;      // where it was written, or else
  std::string variable;  // the variable that holds it
};
using Settings = std::map<std::string, Setting>;

std::string_view ini_value(std::string_view text) {
  text = trim(text);
  if (text.size() >= 2 && (text[0] == '"' || text[0] == '\'') && text.back() == text[0]) {
    return text.substr(1, text.size() - 2);
  }
  return trim(text.substr(0, text.find_first_of(";#")));
}

class NpmConfig {
 public:
  explicit NpmConfig(const ClientSetup& setup) : setup_(setup) {}

  // In npm's order: the environment, the user's file, the global one, and npm's own defaults.
  Result<Settings> load() {
    read_environment();
    const bool settled = settings_.contains("registry");
    const auto npm = find_program("npm");
    const auto add = [&](const std::string& file, Settings& into) -> Status {
      if (settled && setup_.agent_controls(file)) return done;
      const Status read = read_npmrc(file, into);
      if (read) return done;
      return fail(read.error().kind, "{}; {}", read.error().message, advice);
    };
    TRY(add(path_setting(settings_, "userconfig").value_or(setup_.home + "/.npmrc"), settings_));

    // The built-in file has the last word on values, but may say where the global one is.
    Settings built_in = settings_;
    if (const auto script = real_path(npm.value_or(""))) {
      TRY(add(join_path(parent_of(parent_of(*script)), "npmrc"), built_in));
    }
    if (const auto global = global_file(built_in)) TRY(add(*global, settings_));
    settings_.merge(built_in);

    if (!settings_.contains("registry")) {
      if (!npm) return fail(Fault::NotFound, "there is no npm outside the project; {}", advice);
      ASSIGN(settings_["registry"].value, ask_default(*npm));
    }
    return settings_;
  }

  // Replaces each ${NAME} as npm does.
  std::string expand(std::string text) const {
    if (!contains(text, "${")) return text;
    for (const auto& [name, value] : setup_.environment) {
      text = replace_all(text, fmt::format("${{{}}}", name), value);
    }
    return text;
  }

 private:
  void read_environment() {
    // npm and npx pass the project's own .npmrc on to what they start, as these variables.
    if (setup_.environment.contains("npm_config_local_prefix")) return;
    for (const auto& [name, value] : setup_.environment) {
      if (!lower(name).starts_with(variable_prefix) || value.empty()) continue;
      const std::string key = name.substr(variable_prefix.size());
      settings_[key.starts_with("//") ? key : lower(key)] = {value, "", name};
    }
  }

  // Keys that `into` has already stay as they are.
  Status read_npmrc(const std::string& file, Settings& into) const {
    ASSIGN(const std::string text, setup_.read(file));
    Settings found;
    for (const std::string& line : split(replace_all(text, "\xEF\xBB\xBF", ""), "\r\n")) {
      if (trim(line).starts_with('[')) break;
      const size_t equals = line.find('=');
      if (equals == std::string::npos) continue;
      const std::string key(ini_value(line.substr(0, equals)));
      found[key] = {std::string(ini_value(line.substr(equals + 1))), file, ""};
    }
    into.merge(found);
    return done;
  }

  std::optional<std::string> path_setting(const Settings& settings, const std::string& key) const {
    const auto found = settings.find(key);
    if (found == settings.end()) return std::nullopt;
    return resolve_path(expand(found->second.value), setup_.home, "/");
  }

  std::optional<std::string> global_file(const Settings& settings) const {
    if (auto named = path_setting(settings, "globalconfig")) return named;
    if (const auto prefix = path_setting(settings, "prefix")) return *prefix + "/etc/npmrc";
    const auto node = real_path(find_program("node").value_or(""));
    if (!node) return std::nullopt;
    return join_path(parent_of(parent_of(*node)), "etc/npmrc");
  }

  // PATH without the folders from which the agent could supply npm, or the node that runs it.
  Strings safe_path() const {
    const auto path = setup_.environment.find("PATH");
    Strings folders = split(
        path != setup_.environment.end() ? path->second : "/usr/local/bin:/usr/bin:/bin", ":");
    std::erase_if(folders, [&](const std::string& folder) {
      return setup_.agent_controls(folder + "/npm") || setup_.agent_controls(folder + "/node");
    });
    return folders;
  }

  std::optional<std::string> find_program(const std::string& name) const {
    for (const std::string& folder : safe_path()) {
      std::string file = join_path(folder, name);
      if (access(file.c_str(), X_OK) == 0 && !is_folder(file)) return file;
    }
    return std::nullopt;
  }

  // It runs in the root folder, and is told to read none of the files that were judged above.
  Result<std::string> ask_default(const std::string& npm) const {
    // A version manager's shim finds the real npm through the home folder.
    const std::string home = setup_.agent_controls(setup_.home) ? "/nonexistent" : setup_.home;
    const auto answer =
        output_of({npm, "config", "get", "registry", "--global", "--userconfig=/dev/null/user",
                   "--globalconfig=/dev/null/global", "--cache=/dev/null/cache", "--logs-max=0",
                   "--no-update-notifier"},
                  {{"PATH", join(safe_path(), ":")}, {"HOME", home}});
    if (!answer) return fail("`{} config get registry` failed; {}", npm, advice);
    return std::string(trim(*answer));
  }

  const ClientSetup& setup_;
  Settings settings_;
};

// A credential's `from` that yields the setting's value without holding it.
std::optional<std::string> source_of(const std::string& key, const Setting& setting) {
  const std::string& value = setting.value;
  if (value.starts_with("${") && value.ends_with('}')) {
    const std::string name = value.substr(2, value.size() - (value.ends_with("?}") ? 4 : 3));
    if (is_word(name, "_")) return "env:" + name;
  }
  if (setting.file.empty() || value.empty() || contains(value, "${")) return std::nullopt;
  // The last line that sets the key, without quotes or a comment.
  constexpr std::string_view program =
      R"({ name = $1; gsub(/[ \t"\047]/, "", name) } )"
      R"(name == key { value = substr($0, index($0, "=") + 1) } )"
      R"(END { sub(/[;#].*/, "", value); gsub(/[ \t\r"\047]/, "", value); print value })";
  return fmt::format("command:/usr/bin/awk -F= -v {} {} {}", shell_quote("key=" + key),
                     shell_quote(program), shell_quote(setting.file));
}

// Declares the key that npm would send to the registry, if any: that of the longest matching path.
void broker_key(const Settings& settings, const Mirror& registry, StringMap& keys,
                std::string& tables) {
  if (!registry.url.starts_with("https:")) return;
  for (std::string place = registry.url.substr(6); place.size() > 2;
       place.resize(place.ends_with('/') ? place.size() - 1 : place.rfind('/') + 1)) {
    for (const char* kind : {":_authToken", ":_auth"}) {
      const auto found = settings.find(place + kind);
      if (found == settings.end()) continue;
      const auto source = source_of(found->first, found->second);
      if (!source || keys.contains(found->first)) return;
      const bool optional = found->second.value.ends_with("?}");
      const size_t number = keys.size() + 1;
      keys[found->first] = fmt::format("${{PADDOCK_NPM_TOKEN_{}{}}}", number, optional ? "?" : "");
      policy::Rule host = registry.root;
      host.path.clear();
      const std::string path = place.substr(std::min(place.find('/', 2), place.size()));
      tables += fmt::format(
          "[credentials.npm-{0}]\nfrom = {1}\nenv = \"PADDOCK_NPM_TOKEN_{0}\"\nhosts = [{2}]\n"
          "paths = [{3}]\n",
          number, toml_string(*source), toml_string(host.text()),
          toml_string(path + (path.ends_with('/') ? "**" : "/**")));
      if (optional) tables += "optional = true\n";
      return;
    }
  }
}

}  // namespace

Result<std::string> npm_layer(const ClientSetup& setup) {
  NpmConfig config(setup);
  ASSIGN(const Settings settings, config.load());
  Strings rules;
  StringMap registries;
  StringMap keys;
  std::string credentials;
  for (const auto& [key, setting] : settings) {
    const bool scoped = key.starts_with('@') && key.ends_with(":registry") && is_word(key, "@:-._");
    if (key != "registry" && !scoped) continue;
    const auto registry = Mirror::parse(config.expand(setting.value));
    if (!registry) {
      const std::string origin = setting.file + setting.variable;
      return registry.error().within(fmt::format("{} in {}", key, origin.empty() ? "npm" : origin));
    }
    rules.push_back(registry->rule("GET,HEAD", "/**"));
    rules.push_back(registry->rule("POST", "/-/npm/v1/security/advisories/bulk"));
    rules.push_back(registry->rule("POST", "/-/npm/v1/security/audits/quick"));
    registries[key] = registry->url;
    broker_key(settings, *registry, keys, credentials);
  }
  std::string npmrc;
  for (const StringMap* lines : {&registries, &keys}) {
    for (const auto& [key, value] : *lines) npmrc += fmt::format("{}={}\n", key, value);
  }
  return fmt::format(
      "network.allow = {}\nenv.npm_config_registry = {}\n"
      "files.generate.'/run/paddock/npmrc'.text = {}\n{}",
      toml_list(rules), toml_string(registries["registry"]), toml_string(npmrc), credentials);
}

}  // namespace paddock::profiles
