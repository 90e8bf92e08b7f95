// What people write, and the files that an agent can change.

#include "base/crypto.h"
#include "base/url_parts.h"
#include "config/cron.h"
#include "fuzz/support.h"
#include "fuzz/targets.h"
#include "policy/decision.h"
#include "policy/schema.h"
#include "policy/script_calls.h"
#include "policy/url.h"
#include "profiles/env_file.h"
#include "profiles/mirrors.h"
#include "profiles/openapi.h"
#include "profiles/yaml.h"
#include "workspace/git.h"
#include "workspace/image.h"

namespace paddock::fuzz {
namespace {

// A rule, a method and a target, each on a line.
bool rule(std::string_view input) {
  Strings lines = split(input, "\n");
  lines.resize(3);
  ignore(policy::Url::parse(lines[2]));
  if (const auto url = UrlParts::split(lines[2])) {
    require(lines[2].substr(url->scheme.size()) == "://" + url->authority() + url->path_and_query,
            "a URL's parts are its text");
  }
  if (const auto cron = config::Cron::parse(lines[1])) cron->matches(29'000'000);
  const auto parsed = policy::Rule::parse(lines[0]);
  if (!parsed) return false;
  const auto again = policy::Rule::parse(parsed->text());
  require(again && *again == *parsed, "a rule's text is that rule");
  const policy::RequestReadings request(lines[1], lines[2]);
  require(!request.surely_match(*parsed) || request.may_match(*parsed),
          "what a rule would allow, it would also deny");
  return true;
}

Strings rule_seeds() {
  return {"GET,HEAD api.example:8443/repos/*/x/**\nGET\n/repos/a/%2e%2e/x;p/y?_method=PUT",
          "[fd00::]/8\n*/5 0-3 1,2 * 7\nhttps://a.example:1/b?c", "*.example\nPUT\n/",
          "a.example\nGET\nhttp://me:p@ss@[::1]:1/%|?#", "10.2.0.0/16"};
}

bool profile(std::string_view input) {
  const auto combined = policy::combine({{"fuzz", std::string(input)}});
  if (!combined) return false;
  const policy::Endpoint endpoint{"a.example", 443};
  policy::decide_request(*combined, endpoint, {"GET", "/x"});
  policy::reason_to_inspect(*combined, endpoint);
  return true;
}

Strings profile_seeds() {
  return {R"(limits = { memory = "4GiB", cpus = 0.5, time = "2h" }
files.hide = [".env"]
llm = { models = ["m-*"], max_cost_usd = 5.0 }
[network]
allow = ["GET a.example/x/**"]
private = ["10.0.0.0/8"]
rate_limits = { "a.example" = "10/min" }
[credentials.key]
from = "env:KEY"
hosts = ["a.example"]
[[tools]]
name = "Bash"
match = 'git\s+push'
action = "ask"
)"};
}

bool env_file(std::string_view input) {
  const auto parsed = profiles::parse_env_file(".env", input);
  if (!parsed) return false;
  const profiles::ShownEnvFile shown = profiles::show_env_file(*parsed, {{"A", "x"}}, {"B*"});
  const auto again = profiles::parse_env_file(".env", shown.text);
  require(static_cast<bool>(again), "what the jail is shown can be read");
  for (const profiles::Assignment& each : *again)
    require(each.name != "A" || each.value == "x", "a secret's value is replaced");
  return true;
}

Strings env_file_seeds() {
  return {"\xEF\xBB\xBF# note\r\nexport A=\"one\\n${B}\" # two\nB='x\ny'\nC = plain\n"};
}

bool openapi(std::string_view input) {
  const auto document = profiles::parse_yaml(std::string(input));
  if (!document) return false;
  const Json& schema = member(*document, "schema");
  if (policy::check_schema(schema)) {
    policy::typescript_type(schema);
    ignore(policy::check_against(schema, member(*document, "value"), "value"));
  }
  return static_cast<bool>(profiles::import_openapi(*document, "crm", "https://crm.example", {}));
}

Strings openapi_seeds() {
  return {R"(openapi: 3.0.0
schema: &s {type: object, required: [a], properties: {a: {type: array, items: {type: string, pattern: x}}}}
value: {a: [x]}
components: {schemas: {S: *s}}
paths:
  /a/{id}:
    post:
      operationId: make
      parameters: [{name: id, in: path, required: true, schema: {type: integer, minimum: 1}}]
      requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/S'}}}}
)"};
}

bool git_config(std::string_view input) {
  const auto settings = workspace::parse_git_config(input);
  // Disarming writes the understood settings out again.
  for (const workspace::GitSetting& setting : settings) {
    if (setting.key.empty()) continue;
    const auto again = workspace::parse_git_config(setting.line + "\n");
    require(again.size() == 1 && again[0].key == setting.key && again[0].value == setting.value,
            "a setting means the same by itself");
  }
  return !settings.empty();
}

Strings git_config_seeds() {
  return {"[core]\n\tbare = false ; note\n[remote \"o\\\"x\"]\n\turl = \"a b\" \\\n c\n"};
}

// Whether a layer made from a client's configuration is a sound profile.
bool is_sound_layer(const Result<std::string>& layer) {
  if (!layer) return false;
  const auto combined = policy::combine({{"fuzz", *layer}});
  if (!combined) return false;
  for (const policy::Rule& each : combined->network.allow) {
    require(!each.methods.empty(), "a mirror is allowed for some methods only");
  }
  return true;
}

// The first line keeps npm from being asked for its default.
bool npmrc(std::string_view input) {
  return in_a_folder([&](const std::string& home) {
    must(replace_file(home + "/.npmrc", fmt::format("registry=https://a.example/\n{}", input)));
    const StringMap environment{
        {"PATH", "/nonexistent"}, {"npm_config_globalconfig", "/dev/null"}, {"H", "c.example"}};
    return is_sound_layer(profiles::npm_layer({home, "/nonexistent", environment}));
  });
}

Strings npmrc_seeds() {
  return {
      "@s:registry = 'https://u:p@${H}:8443/x/' \r\n//c.example:8443/x/:_authToken=${T?}\n"
      "//a.example/:_auth=k ; note\n[section]\n"};
}

// The input is read in both of apt's formats.
bool apt_sources(std::string_view input) {
  return in_a_folder([&](const std::string& folder) {
    must(make_private_folders(folder + "/sources.list.d"));
    must(replace_file(folder + "/sources.list", input));
    must(replace_file(folder + "/sources.list.d/a.sources", input));
    return is_sound_layer(profiles::apt_layer({folder, "/nonexistent", {}, folder}));
  });
}

Strings apt_sources_seeds() {
  return {"deb [arch=amd64 signed-by=/k.gpg] http://u:p@a.example/debian stable main # note\n",
          "Types: deb\nURIs: https://a.example/x\n file:/y\nEnabled: yes\nSigned-By: /k.asc\n\n"};
}

// The input is an OCI layout's manifest or nested index, and also its image's configuration.
bool image(std::string_view input) {
  return in_a_folder([&](const std::string& layout) {
    must(make_private_folders(layout + "/blobs/sha256"));
    const auto put = [&](std::string_view blob) {
      const std::string digest = hex(sha256({blob}));
      must(replace_file(layout + "/blobs/sha256/" + digest, blob));
      return "sha256:" + digest;
    };
    const std::string manifest = put(replace_all(std::string(input), "@", put(input)));
    must(replace_file(layout + "/index.json", R"({"manifests":[{"digest":")" + manifest + "\"}]}"));
    const auto read = workspace::read_image(layout, "");
    if (!read) return false;
    for (const workspace::Image::Layer& layer : read->layers)
      require(is_within(layer.file, *real_path(layout)), "a layer lies in its layout");
    return true;
  });
}

Strings image_seeds() {
  return {R"({"os":"linux","config":{"digest":"@","Env":["A=b"]},"layers":[{"digest":"@"}]})"};
}

bool agent_script(std::string_view input) {
  const auto is_unknown = [](const policy::ScriptCall& call) { return call.name.empty(); };
  const std::vector<policy::ScriptCall> calls = policy::calls_in_script(input);
  const auto later = policy::calls_in_script(std::string(input) + "\n;tools.last({a: 'b'})");
  require(!later.empty() && (is_unknown(later.back()) || later.back().name == "last"),
          "no text hides a call after it");
  if (const auto text = parse_json(to_quoted(input)); text && input.size() < 10'000) {
    const auto quoting = policy::calls_in_script("tools.one(" + to_text(*text) + ")");
    require(quoting.size() == 1 && (quoting[0].input.is_null() || quoting[0].input == *text),
            "a string is read as it is, and holds no call");
  }
  return std::ranges::none_of(calls, is_unknown);
}

Strings agent_script_seeds() {
  return {"const c = 'l\\x73'; text(await tools.run({c, d: [1, {e: null}], f: g(h)})) // tools",
          "text(`a ${await tools.b(`c`)} d`.split(/['/]/).length / 2)\n/* tools.e() */"};
}

}  // namespace

std::vector<Target> policy_targets() {
  return {{"rule", rule, rule_seeds},
          {"profile", profile, profile_seeds},
          {"env-file", env_file, env_file_seeds},
          {"openapi", openapi, openapi_seeds},
          {"git-config", git_config, git_config_seeds},
          {"npmrc", npmrc, npmrc_seeds},
          {"apt-sources", apt_sources, apt_sources_seeds},
          {"script", agent_script, agent_script_seeds},
          {"image", image, image_seeds}};
}

}  // namespace paddock::fuzz
