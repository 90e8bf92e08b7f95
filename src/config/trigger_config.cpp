#include "config/trigger_config.h"

#include <algorithm>

#include "base/files.h"
#include "config/daemon_config.h"
#include "policy/fields.h"
#include "policy/presets.h"
#include "policy/url.h"

namespace paddock::config {
namespace {

// An id, since a name can be changed, and then taken by somebody else.
policy::TomlTable::Accept ids_into(Strings& ids, const char* first_letters, const char* example) {
  return [&ids, first_letters, example](const std::string& text) -> Status {
    ids.emplace_back(trim(text));
    const std::string& id = ids.back();
    if (is_word(id, "") && id == upper(id) && contains(first_letters, id.substr(0, 1))) return done;
    return fail(R"(write Slack's id, like "{}", and not a name)", example);
  };
}

void read_count(policy::TomlTable& table, std::string_view key, std::int64_t& out) {
  std::optional<std::int64_t> count;
  table.count(key, count);
  out = count.value_or(out);
}

// Git shows a URL in its errors and keeps it in the clone, so none may hold a password.
Result<std::string> repository_url(const std::string& text) {
  std::string url(trim(text));
  while (url.ends_with('/')) url.pop_back();
  if ((url.starts_with("https://") || url.starts_with("http://")) && !contains(url, "@") &&
      policy::Url::parse(url))
    return url;
  return fail(R"(write a URL with no user or password, like "https://github.com/acme/app")");
}

// A slip must not make a pattern fit everything, or nothing.
Status check_pattern(const Json& pattern) {
  if (pattern == JsonArray() || pattern == JsonObject())
    return fail("leave no list or table empty");
  if (pattern.is_array()) {
    for (const Json& item : pattern.get_array()) TRY(check_pattern(item));
  }
  if (!pattern.is_object()) return done;
  for (const auto& entry : pattern.get_object()) {
    const std::string key(entry.key());
    if (contains(key, ".")) return fail("write {} without quotes", printable(shorten(key, 60)));
    TRY(check_pattern(entry.value()));
  }
  return done;
}

void read_pattern(policy::TomlTable& table, std::string_view key, Json& out) {
  table.json(key, [&](const Json& pattern) -> Status {
    out = pattern;
    if (pattern.is_object() ||
        (pattern.is_array() && std::ranges::all_of(pattern.get_array(), &Json::is_object)))
      return check_pattern(pattern);
    return fail(R"(write a table, like {{ label.name = "agent" }}, or a list of tables)");
  });
}

void read_sandbox_per(policy::TomlTable& table, Trigger& trigger) {
  trigger.shares_sandboxes = table.has("sandbox_per");
  table.json("sandbox_per", [&](const Json& value) -> Status {
    if (value == "issue" && trigger.signature == "github") return done;
    const Json holder = JsonObject{{"paths", value}};
    trigger.sandbox_per = strings_of(holder, "paths");
    const auto is_path = [](const Json& path) {
      return path.is_string() && is_word(std::string(path.get_string()), "-_.");
    };
    if (!trigger.sandbox_per.empty() && std::ranges::all_of(value.get_array(), is_path))
      return done;
    return fail(R"(write "issue" for GitHub, or members of the payload, like ["ticket.id"])");
  });
}

void read_selection(policy::TomlTable& table, Trigger& trigger) {
  read_pattern(table, "when", trigger.when);
  read_pattern(table, "unless", trigger.unless);
  read_sandbox_per(table, trigger);
  read_count(table, "max_chain", trigger.max_chain);
  if (trigger.max_chain < 1) table.problem("max_chain", "must be at least 1");
  if (trigger.signature != "github") return;
  table.list("events", policy::into(trigger.events));
  table.flag("bots", trigger.bots);
  table.list("repositories", [&](const std::string& text) -> Status {
    ASSIGN(trigger.repositories.emplace_back(), repository_url(text));
    return done;
  });
  if (table.has("repositories") && (table.has("repository") || trigger.repositories.empty()))
    table.problem("repositories", "name at least one, and then leave out `repository`");
}

void read_schedule(policy::TomlTable& table, Trigger& trigger) {
  table.string("cron", [&](const std::string& text) -> Status {
    ASSIGN(trigger.cron, Cron::parse(text));
    return done;
  });
  table.duration("every", trigger.every);
  if (table.has("cron") == table.has("every"))
    table.problem("cron", "a schedule has either cron or every");
  table.string("timezone", [&](const std::string& text) -> Status {
    ASSIGN(trigger.zone, TimeZone::load(std::string(trim(text))));
    return table.has("every") ? fail("that is for cron, not for every") : Status(done);
  });
}

class Reader {
 public:
  explicit Reader(DaemonConfig& config) : config_(config), out_(config.triggers) {}

  void read(policy::TomlTable& root) {
    root.table("agent", [&](policy::TomlTable& table) { read_loop(table); });
    root.table("triggers", [&](policy::TomlTable& table) { read_listener(table); });
    root.table("slack", [&](policy::TomlTable& table) {
      if (root.has("slack")) read_slack(table);
    });
    for (const bool is_webhook : {true, false}) {
      root.table(is_webhook ? "webhooks" : "schedules", [&](policy::TomlTable& table) {
        for (const std::string& name : table.keys()) {
          if (!is_word(name, "-_") || name.size() > 32 || !is_word(name.substr(0, 1), "") ||
              out_.triggers.contains(name))
            table.problem(name,
                          "needs a name of its own, of up to 32 letters, digits, '-' and '_'");
          table.table(name, [&](policy::TomlTable& entry) {
            read_trigger(entry, is_webhook, out_.triggers[name]);
          });
        }
      });
    }
    if (!root.has("slack") && out_.triggers.empty()) return;
    const auto caller = config_.callers.find(out_.agent.caller);
    if (caller == config_.callers.end()) {
      root.problem("agent",
                   R"(triggers need a service, and [agent] with caller = "NAME" of its [callers])");
    } else if (caller->second.max_running.value_or(INT64_MAX) <
               out_.max_running + (root.has("slack") ? out_.slack.max_running : 0)) {
      root.problem(
          "agent",
          "its caller's max_running is below triggers.max_running and slack.max_running together");
    }
    if (config_.audit.max_output == 0)
      root.problem("audit",
                   "triggers take their answers from the timeline, so max_output cannot be 0");
  }

 private:
  // A preset or one of [profiles] that says how to run an agent.
  struct AgentSource {
    std::string name;
    std::string text;  // of its own layer
    policy::Agent agent;
  };

  // With no name, the default.
  Result<AgentSource> find_agent(const std::string& name) const {
    Strings names;
    for (const auto& [preset, agent] : policy::preset_agents()) {
      if (name.empty() ? agent.is_default : preset == lower(name))
        return AgentSource{preset, policy::presets().at(preset), agent};
      names.push_back(preset);
    }
    if (const auto own = config_.profiles.find(name); own != config_.profiles.end()) {
      const auto profile = policy::combine(own->second);
      if (profile && !profile->agent.run.empty())
        return AgentSource{name, own->second.back().text, profile->agent};
    }
    return fail(R"(write "{}" or one of [profiles] that has agent.run, not "{}")",
                join(names, R"(", ")"), name);
  }

  void read_loop(policy::TomlTable& table) {
    std::string preset;
    std::string model;
    table.string("preset", preset);
    table.string("model", model);
    AgentLoop& loop = out_.agent;
    table.string("caller", loop.caller);
    table.list("command", policy::into(loop.command));
    table.list("resume", policy::into(loop.resume));
    const auto source = find_agent(std::string(trim(preset)));
    if (!source) table.problem("preset", source.error().message);
    if (source && loop.command.empty()) {
      source_ = *source;
      if (const Status taken = take_commands(source->agent, model); !taken)
        table.problem("model", taken.error().message);
    }
    if (loop.resume.empty()) loop.resume = loop.command;
  }

  Status take_commands(const policy::Agent& agent, const std::string& model) {
    AgentLoop& loop = out_.agent;
    ASSIGN(loop.command, policy::with_model(agent.run, model));
    if (!loop.resume.empty() || agent.resume.empty()) return done;
    ASSIGN(loop.resume, policy::with_model(agent.resume, model));
    return done;
  }

  void read_listener(policy::TomlTable& table) {
    table.string("listen", [&](const std::string& text) -> Status {
      ASSIGN(const policy::Endpoint endpoint, policy::parse_endpoint(text, 0));
      out_.listen = endpoint;
      if (endpoint.port != 0 && Address::parse(endpoint.host)) return done;
      return fail(R"(write an address and a port, like "127.0.0.1:8080")");
    });
    table.string("certificate", out_.certificate);
    table.string("key", out_.key);
    if (out_.certificate.empty() != out_.key.empty())
      table.problem("key", "TLS needs both a certificate and a key");
    read_count(table, "max_running", out_.max_running);
    read_count(table, "max_queued", out_.max_queued);
    if (table.has("max_queued")) out_.max_queued_from_github = out_.max_queued;
  }

  // Anybody who can reach the listener makes the daemon read one, so none is a command.
  void read_secret(policy::TomlTable& table, std::string_view key, policy::Source& source) const {
    table.string(key, [&](const std::string& text) -> Status {
      const size_t colon = std::min(text.find(':'), text.size());
      source = {text.substr(0, colon), text.substr(std::min(colon + 1, text.size()))};
      if (source.kind == "systemd" && is_word(source.locator, "-_.")) return done;
      if (source.kind != "file" || !source.locator.starts_with('/'))
        return fail(
            R"(say where the secret is, as in "systemd:NAME" or "file:/PATH", never the secret)");
      for (const auto& [name, layers] : config_.profiles) {
        const auto profile = policy::combine(layers);
        if (profile && is_shown(*profile, source.locator))
          return fail("the profile {} would show this file to its jail", name);
      }
      return done;
    });
  }

  static bool is_shown(const policy::Profile& profile, const std::string& file) {
    const auto real = real_path(file);
    Strings globs = profile.files.read;
    globs.insert(globs.end(), profile.skills.begin(), profile.skills.end());
    globs.emplace_back("/usr");
    return std::ranges::any_of(globs, [&](const std::string& glob) {
      return std::ranges::any_of(expand_glob(glob), [&](const std::string& path) {
        const auto shown = real_path(path);
        return shown && is_within(real ? *real : file, *shown);
      });
    });
  }

  void read_profile(policy::TomlTable& table, std::string& profile) const {
    table.string("profile", [&](const std::string& name) -> Status {
      profile = name;
      if (!config_.callers.contains(out_.agent.caller)) return done;
      ASSIGN(const auto layers, config_.granted(out_.agent.caller, name));
      if (!source_ || std::ranges::count(layers, source_->text, &policy::Layer::text) > 0)
        return done;
      return fail("the agent is {0}, so {1} must extend {0}", source_->name, name);
    });
    if (!table.has("profile")) table.problem("profile", "is missing; name one of [profiles]");
  }

  void read_approval_channels(policy::TomlTable& table) {
    for (const std::string& caller : table.keys()) {
      table.string(caller, [&](const std::string& text) -> Status {
        if (!config_.callers.contains(caller)) return fail("that is not one of [callers]");
        if (out_.slack.approvers.empty()) return fail("nobody could answer; set slack.approvers");
        Strings ids;
        TRY(ids_into(ids, "CGD", "C012AB3CD")(text));
        out_.slack.approval_channels[caller] = ids[0];
        return done;
      });
    }
  }

  void read_slack(policy::TomlTable& table) {
    SlackConfig& slack = out_.slack;
    read_secret(table, "bot_token", slack.bot_token);
    read_secret(table, "app_token", slack.app_token);
    read_secret(table, "signing_secret", slack.signing_secret);
    if (!table.has("bot_token"))
      table.problem("bot_token", R"(is missing; add bot_token = "systemd:NAME")");
    if (slack.signing_secret && !out_.listen)
      table.problem("signing_secret", "the Events API needs triggers.listen");
    table.string("api_url", [&](const std::string& text) -> Status {
      slack.api_url = text.ends_with('/') ? text : text + "/";
      ASSIGN(const policy::Url url, policy::Url::parse(text));
      return url.tls ? Status(done) : fail("the token is sent only to an https URL");
    });
    table.list("approvers", ids_into(slack.approvers, "UW", "U012AB3CD"));
    table.table("approval_channels",
                [&](policy::TomlTable& callers) { read_approval_channels(callers); });
    table.flag("follow_replies", slack.follows_replies);
    read_count(table, "max_running", slack.max_running);
    table.tables("access", [&](policy::TomlTable& entry) {
      SlackConfig::Access& access = slack.access.emplace_back();
      entry.list("channels", ids_into(access.channels, "CGD", "C012AB3CD"));
      entry.list("users", ids_into(access.users, "UW", "U012AB3CD"));
      read_profile(entry, access.profile);
      if ((access.channels.empty() && (entry.has("channels") || access.users.empty())) ||
          (access.users.empty() && entry.has("users")))
        entry.problem("channels", "name channels, users or both, and leave no list empty");
    });
    if ((!slack.access.empty() || !slack.approval_channels.empty()) && !slack.app_token &&
        !slack.signing_secret)
      table.problem("app_token",
                    "is missing; Socket Mode needs it, and the Events API a signing_secret");
  }

  void read_webhook(policy::TomlTable& table, Trigger& trigger) const {
    table.choice("signature", {"github", "standard", "hmac"}, trigger.signature);
    read_secret(table, "secret", trigger.secret);
    read_secret(table, "previous_secret", trigger.previous_secret);
    if (!table.has("signature") || !table.has("secret"))
      table.problem("secret", "a webhook needs a signature and a secret");
    if (!out_.listen) table.problem("signature", "a webhook needs triggers.listen");
    read_selection(table, trigger);
    if (trigger.signature != "hmac") return;
    table.string("header", trigger.header);
    table.string("id_header", trigger.id_header);
  }

  void read_trigger(policy::TomlTable& table, bool is_webhook, Trigger& trigger) const {
    read_profile(table, trigger.profile);
    table.string("prompt", trigger.prompt);
    if (trim(trigger.prompt).empty())
      table.problem("prompt", "is missing; say what the agent is to do");
    table.string("channel", [&](const std::string& text) -> Status {
      Strings ids;
      TRY(ids_into(ids, "CGD", "C012AB3CD")(text));
      trigger.channel = ids[0];
      return out_.slack.bot_token ? Status(done) : fail("that needs [slack]");
    });
    table.string("url", [&](const std::string& text) -> Status {
      trigger.url = trim(text);
      TRY(policy::Url::parse(trigger.url));
      return done;
    });
    read_secret(table, "url_secret", trigger.url_secret);
    table.flag("keep", trigger.keep);
    table.string("repository", [&](const std::string& text) -> Status {
      ASSIGN(trigger.repository, repository_url(text));
      return done;
    });
    if (is_webhook) {
      read_webhook(table, trigger);
    } else {
      read_schedule(table, trigger);
    }
  }

  const DaemonConfig& config_;
  TriggerConfig& out_;
  std::optional<AgentSource> source_;  // none for a loop of the operator's own
};

}  // namespace

std::string SlackConfig::profile_for(const std::string& channel, const std::string& user,
                                     bool is_guest) const {
  for (const Access& rule : access) {
    if ((rule.channels.empty() || contains(rule.channels, channel)) &&
        (rule.users.empty() ? !is_guest : contains(rule.users, user)))
      return rule.profile;
  }
  return "";
}

std::int64_t TriggerConfig::queue_limit(const std::string& trigger) const {
  const auto found = triggers.find(trigger);
  const bool is_github = found != triggers.end() && found->second.signature == "github";
  return is_github ? max_queued_from_github : max_queued;
}

void read_trigger_config(policy::TomlTable& root, DaemonConfig& config) {
  Reader(config).read(root);
}

}  // namespace paddock::config
