#include <algorithm>
#include <set>

#include "base/files.h"
#include "base/url_parts.h"
#include "plan/agent/arrival.h"
#include "plan/agent/settings_document.h"
#include "policy/decision.h"
#include "policy/toml_json.h"
#include "workspace/tree.h"

namespace paddock::plan {
namespace {

// Makes one file of settings. From the weakest to the strongest it has the project's answers, what
// the sandbox had in it, and the caller's.
class SettingsMaker {
 public:
  SettingsMaker(const Arrival& arrival, std::string path, const policy::SettingsFile& rules)
      : arrival_(arrival), path_(std::move(path)), rules_(rules), ledger_(arrival.ledger) {}

  // Returns what it has of the caller's.
  Result<JsonObject> make() {
    const std::string& home = arrival_.layout.home_source;
    auto callers = callers_settings();
    // Without the file, the agent would run without the caller's deny rules.
    if (!callers && callers.error().kind != Fault::NotFound) {
      return fail(Fault::Invalid,
                  "cannot use {}: {}; put that right, or set personal.enabled = false",
                  printable(arrival_.caller.place_of(path_)), printable(callers.error().message));
    }
    if (!rules_.answers.empty()) ledger_.answers[path_] = to_json(rules_.answers);
    JsonObject settings = projects_answers();
    if (!callers && settings.empty() && !ledger_.given.contains(path_)) return JsonObject();

    JsonObject given = callers ? std::move(*callers) : JsonObject();
    merge_settings(settings, own_settings(home, path_, ledger_.given));
    merge_settings(settings, given);
    if (const auto put = put_in_home(home, path_, write_settings(path_, settings)); !put)
      return put.error().within(fmt::format("cannot write the sandbox's ~/{}", printable(path_)));
    ledger_.given[path_] = given;
    arrival_.layout.why[join_path(arrival_.layout.home, path_)] =
        callers ? "a copy of your agent's settings" : "your agent's answers in this project";
    return given;
  }

 private:
  // Of two runs side by side, either may have had an answer, so all count and the latest wins.
  JsonObject projects_answers() const {
    std::multimap<std::int64_t, const Lender*> by_time;
    for (const Lender& lender : arrival_.lenders) {
      const auto version = rules_.answers.empty() ? std::nullopt : version_in(lender.home, path_);
      if (version) by_time.emplace(version->time, &lender);
    }
    constexpr size_t max_asked = 8;  // each has the answers of those before it
    while (by_time.size() > max_asked) by_time.erase(by_time.begin());
    JsonObject answers;
    for (const auto& [time, lender] : by_time) {
      const std::string& place = lender->ledger.place;
      const JsonObject own = own_settings(lender->home, path_, lender->ledger.given);
      // Only the latest has a say on servers, or one that was removed would come back.
      for (const std::string& key : rules_.servers) remove_key(answers, key, ledger_.place);
      merge_settings(
          answers, with_path_moved(select_keys(own, rules_.answers, place), place, ledger_.place));
    }
    return answers;
  }

  Result<JsonObject> callers_settings() {
    const std::string& project = arrival_.sandbox.project;
    ASSIGN(const std::string real, arrival_.caller.resolve(arrival_.caller.place_of(path_)));
    ASSIGN(const std::string text, workspace::read_plain_file(real, max_settings_bytes));
    ASSIGN(JsonObject settings, policy::read_settings(path_, text));
    if (!rules_.only.empty()) settings = select_keys(settings, rules_.only, project);
    for (const std::string& key : rules_.omit) remove_key(settings, key, project);
    leave_out_overridden(settings);
    for (const auto& [key, remark] : rules_.remarks) {
      JsonObject copy = settings;
      for (const auto& [name, value] : remove_key(copy, key, project)) {
        if (is_set(value)) say(fmt::format("has {}: {}", name, remark));
      }
    }
    // A well-known key is replaced even in these.
    ASSIGN(const std::string plain_text,
           arrival_.secrets.mask_text(to_text(select_keys(settings, rules_.plain, project))));
    ASSIGN(const JsonObject plain, policy::read_settings("", plain_text));
    for (const std::string& key : rules_.plain) remove_key(settings, key, project);
    ASSIGN(settings, arrival_.secrets.mask_settings("~/" + path_, real, settings));
    merge_settings(settings, plain);
    for (const auto& [path, place] : arrival_.caller.moved())
      settings = with_path_moved(settings, place, join_path(arrival_.layout.home, path));
    for (const std::string& key : rules_.servers) {
      JsonObject copy = settings;
      for (const auto& [name, server] : remove_key(copy, key + ".*", project))
        check_server(name.substr(name.rfind('.') + 1), server);
    }
    return with_path_moved(settings, project, ledger_.place);
  }

  static bool is_set(const Json& value) {
    return value != false && value != "" && value != JsonArray() && value != JsonObject();
  }

  void leave_out_overridden(JsonObject& settings) {
    std::map<std::string, Strings> by_remedy;
    for (const auto& [key, remedy] : rules_.overridden) {
      for (const auto& [name, value] : remove_key(settings, key, arrival_.sandbox.project)) {
        if (is_set(value)) by_remedy[remedy].push_back(name);
      }
    }
    for (const auto& [remedy, names] : by_remedy)
      say(fmt::format("applies without {}: {}", join(names, ", "), remedy));
  }

  void check_server(const std::string& name, const Json& server) {
    if (member(server, "enabled") == false) return;
    const auto url = UrlParts::split(text_of(server, "url") + text_of(server, "httpUrl"));
    if (!url) return check_program(name, server);
    const auto endpoint =
        policy::parse_endpoint(url->host_and_port, url->scheme.ends_with('s') ? 443 : 80);
    if (!endpoint) return;
    const policy::Profile& profile = arrival_.sandbox.profile;
    const bool is_local = contains(Strings{"localhost", "127.0.0.1", "::1"}, endpoint->host);
    if (is_local ? profile.network.forward.contains(endpoint->port)
                 : policy::decide_connection(profile, *endpoint).allowed)
      return;
    say(fmt::format("has the MCP server {}, which the jail cannot reach; add `{}`", name,
                    is_local ? fmt::format("--forward {}", endpoint->port)
                             : "--allow " + policy::rule_for(*endpoint)));
  }

  void check_program(const std::string& name, const Json& server) {
    const jail::Layout& layout = arrival_.layout;
    Strings seen = jail::system_folders();
    seen.insert(seen.end(), layout.readable.paths.begin(), layout.readable.paths.end());
    seen.insert(seen.end(), layout.writable.paths.begin(), layout.writable.paths.end());
    seen.push_back(arrival_.sandbox.project);
    Strings words{text_of(server, "command")};
    for (const char* key : {"command", "args"}) {
      for (std::string& word : strings_of(server, key)) words.push_back(std::move(word));
    }
    const policy::Agent& agent = arrival_.sandbox.profile.agent;
    for (const std::string& word : words) {
      const auto real = word.starts_with('/') ? real_path(word) : fail("no path");
      if (!real || is_within_any(*real, seen)) continue;
      const std::string path =
          word.starts_with(layout.home + "/") ? word.substr(layout.home.size() + 1) : "";
      if (is_under_any(path, agent.copies) || is_under_any(path, agent.scripts)) continue;
      say(fmt::format("has the MCP server {}, which needs {}; a profile's files.read shows it",
                      name, word));
    }
  }

  void say(const std::string& what) const {
    arrival_.notices.push_back(printable(fmt::format("~/{} {}", path_, what)));
  }

  const Arrival& arrival_;
  std::string path_;
  const policy::SettingsFile& rules_;
  Ledger& ledger_;
};

}  // namespace

Result<std::string> bring_settings(const Arrival& arrival) {
  std::string text;
  for (const auto& [typed, rules] : arrival.sandbox.profile.agent.settings) {
    // A glob's plainest name counts even if the caller has no such file, since a jail may.
    std::set<std::string> paths{replace_all(typed.substr(2), "*", "")};
    for (std::string& path : arrival.caller.matches(typed)) paths.insert(std::move(path));
    for (const std::string& path : paths) {
      if (arrival.caller.is_covered(path)) continue;
      ASSIGN(const JsonObject given, SettingsMaker(arrival, path, rules).make());
      text += to_text(given);
    }
  }
  return text;
}

}  // namespace paddock::plan
