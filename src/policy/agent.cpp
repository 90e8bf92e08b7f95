#include "policy/agent.h"

#include <re2/re2.h>

#include <algorithm>

#include "policy/fields.h"

namespace paddock::policy {
namespace {

constexpr std::string_view model_blank = "@MODEL@";

// Unlike other lists, a later command line takes the place of an earlier one.
void read_command_line(TomlTable& table, std::string_view key, Strings& command) {
  if (table.has(key)) command.clear();
  table.list(key, [&](const std::string& argument) -> Status {
    if (contains(argument, model_blank) &&
        (argument != model_blank || command.size() < 2 || contains(command, model_blank))) {
      return fail(R"(write it once, after its option, as in ["agent", "--model", "{}"])",
                  model_blank);
    }
    return into(command)(argument);
  });
}

TomlTable::Accept affix_into(std::string& affix) {
  return [&affix](const std::string& text) -> Status {
    affix = text;
    if (text.empty() || is_word(text, "-_")) return done;
    return fail("use letters, digits, '-' and '_'");
  };
}

TomlTable::Accept home_paths_into(Strings& paths) {
  return [&paths](const std::string& text) -> Status {
    ASSIGN(const std::string path, home_path(text));
    return into(paths)(path);
  };
}

// Calls `read` for each key of the table, with that key as a tidy path in the home folder.
void for_each_path(TomlTable& table,
                   const std::function<void(const std::string&, const std::string&)>& read) {
  for (const std::string& typed : table.keys()) {
    if (const auto path = home_path(typed)) {
      read(typed, *path);
    } else {
      table.reject(typed, path.error().message);
    }
  }
}

void read_session_naming(TomlTable& table, SessionNaming& naming) {
  table.string("dashes", [&](const std::string& text) -> Status {
    naming.dashes = text;
    const RE2 pattern(text, RE2::Quiet);
    if (!pattern.ok()) return fail("this is not an RE2 pattern: {}", pattern.error());
    if (!RE2::FullMatch("/", pattern)) return fail("it must match '/', which no name can hold");
    return done;
  });
  table.string("prefix", affix_into(naming.prefix));
  table.string("suffix", affix_into(naming.suffix));
}

void read_sessions(TomlTable& table, Agent& agent) {
  for_each_path(table, [&](const std::string& typed, const std::string& path) {
    table.table(typed, [&](TomlTable& entry) { read_session_naming(entry, agent.sessions[path]); });
  });
}

void read_subagents(TomlTable& table, Agent& agent) {
  for (const std::string& marker : table.keys()) {
    table.string(marker, [&](const std::string& header) -> Status {
      agent.subagents[lower(marker)] = lower(header);
      if (is_word(marker, "-_") && is_word(header, "-_")) return done;
      return fail(R"(name two headers, as in x-parent-id = "x-thread-id")");
    });
  }
}

void read_base_urls(TomlTable& table, Agent& agent) {
  for (const std::string& variable : table.keys()) {
    table.string(variable, [&](const std::string& text) -> Status {
      std::vector<Rule> rules;
      TRY(hosts_into(rules)(text));
      agent.base_urls[variable] = rules[0].host;
      return check_variable_name(variable);
    });
  }
}

void read_conversations(TomlTable& table, Agent& agent) {
  for_each_path(table, [&](const std::string& typed, const std::string& path) {
    table.table(typed, [&](TomlTable& entry) {
      ConversationFolder& folder = agent.conversations[path];
      entry.string("folder_key", folder.folder_key);
      entry.string("folder_file", folder.folder_file);
      entry.table("members", [&](TomlTable& inner) {
        for (const std::string& name : inner.keys()) inner.string(name, folder.members[name]);
      });
    });
  });
}

void read_sayings(TomlTable& table, std::string_view key, StringMap& sayings) {
  table.tables(key, [&](TomlTable& entry) {
    std::string text;
    entry.string("say", text);
    if (text.empty()) entry.problem("say", "is missing; tell the user what to do");
    entry.list("keys", [&](const std::string& name) -> Status {
      sayings[name] = text;
      return done;
    });
  });
}

void read_settings_files(TomlTable& table, Agent& agent) {
  for_each_path(table, [&](const std::string& typed, const std::string& path) {
    table.table(typed, [&](TomlTable& entry) {
      SettingsFile& file = agent.settings[path];
      entry.list("only", into(file.only));
      entry.list("omit", into(file.omit));
      read_sayings(entry, "override", file.overridden);
      read_sayings(entry, "remark", file.remarks);
      entry.list("plain", into(file.plain));
      entry.list("answers", into(file.answers));
      entry.list("servers", into(file.servers));
    });
  });
}

void read_moved(TomlTable& table, Agent& agent) {
  for_each_path(table, [&](const std::string& typed, const std::string& path) {
    table.string(typed, [&](const std::string& text) -> Status {
      if (!text.starts_with('$')) return fail(R"(write "$VARIABLE" or "$VARIABLE/PATH")");
      agent.moved[path] = text;
      return check_variable_name(text.substr(1, text.find('/') - 1));
    });
  });
}

void read_folder_flags(TomlTable& table, Agent& agent) {
  for (const std::string& flag : table.keys())
    table.choice(flag, {"one", "many", "commas"}, agent.folder_flags[flag]);
}

}  // namespace

std::string SessionNaming::stem_for(std::string working_folder) const {
  RE2::GlobalReplace(&working_folder, RE2(dashes, RE2::Quiet), "-");
  return prefix + working_folder;
}

void read_agent(TomlTable& table, Agent& agent) {
  table.list("commands", [&](const std::string& name) -> Status {
    if (contains(name, "/")) return fail("write the command's name without its folder");
    return into(agent.commands)(name);
  });
  read_command_line(table, "run", agent.run);
  read_command_line(table, "resume", agent.resume);
  table.flag("default", agent.is_default);
  table.list("skills", home_paths_into(agent.skills));
  table.list("transcripts", home_paths_into(agent.transcripts));
  table.table("sessions", [&](TomlTable& inner) { read_sessions(inner, agent); });
  table.table("subagents", [&](TomlTable& inner) { read_subagents(inner, agent); });
  table.table("base_urls", [&](TomlTable& inner) { read_base_urls(inner, agent); });
  table.table("provider", [&](TomlTable& inner) { read_provider_choices(inner, agent.provider); });
  table.table("conversations", [&](TomlTable& inner) { read_conversations(inner, agent); });
  table.table("tools", [&](TomlTable& inner) { read_known_tools(inner, agent.tools); });
  table.list("memory", home_paths_into(agent.memory));
  table.list("indexes", home_paths_into(agent.indexes));
  table.list("continue_flags", into(agent.continue_flags));
  table.table("settings", [&](TomlTable& inner) { read_settings_files(inner, agent); });
  table.list("copies", home_paths_into(agent.copies));
  table.list("scripts", home_paths_into(agent.scripts));
  table.list("logins", home_paths_into(agent.logins));
  table.table("moved", [&](TomlTable& inner) { read_moved(inner, agent); });
  table.table("folder_flags", [&](TomlTable& inner) { read_folder_flags(inner, agent); });
}

Result<Strings> with_model(Strings command, const std::string& model) {
  const auto blank = std::ranges::find(command, model_blank);
  if (blank == command.end()) {
    if (model.empty()) return command;
    return fail("the command `{}` has no {} to take it", join(command, " "), model_blank);
  }
  if (model.empty()) {
    command.erase(blank - 1, blank + 1);
  } else {
    *blank = model;
  }
  return command;
}

}  // namespace paddock::policy
