#include "plan/terminal.h"

#include <unistd.h>

#include <algorithm>

#include "base/files.h"
#include "base/units.h"

namespace paddock::plan {
namespace {

constexpr const char* jails_terminfo = "/run/paddock/terminfo";

std::string variable_in(const StringMap& variables, const std::string& name) {
  const auto found = variables.find(name);
  return found == variables.end() ? "" : found->second;
}

bool is_compiled_terminfo(const std::string& file) {
  const auto bytes = read_file(file, 64 * kib);
  return bytes && (bytes->starts_with("\x1A\x01") || bytes->starts_with("\x1E\x02"));
}

// In the order of ncurses, which goes on to the system's folders. A jail has those anyway.
std::optional<std::string> find_terminfo(const std::string& terminal, const Strings& folders,
                                         const Strings& jail_writes) {
  const auto is_the_jails = [&](const auto& link) {
    return is_within_any(link.first, jail_writes);
  };
  for (const std::string& folder : folders) {
    if (!folder.starts_with('/')) continue;
    // Some builds name the subfolder by the code of the first letter.
    for (const std::string& letter : {terminal.substr(0, 1), fmt::format("{:02x}", terminal[0])}) {
      const auto traced = jail::trace_path(fmt::format("{}/{}/{}", folder, letter, terminal));
      if (traced && !is_within_any(traced->real, jail_writes) &&
          std::ranges::none_of(traced->links, is_the_jails) && is_compiled_terminfo(traced->real))
        return traced->real;
    }
  }
  return std::nullopt;
}

void bring_terminfo(const Sandbox& sandbox, const StringMap& callers, jail::Layout& layout,
                    StringMap& environment) {
  const std::string terminal = variable_in(environment, "TERM");
  if (!is_word(terminal, "-+_.") || environment.contains("TERMINFO")) return;
  const std::string named = variable_in(callers, "TERMINFO");
  if (named.starts_with("b64:") || named.starts_with("hex:")) {  // the description itself
    environment["TERMINFO"] = named;
    return;
  }
  Strings folders = split(variable_in(callers, "TERMINFO_DIRS"), ":");
  folders.insert(folders.begin(), {named, sandbox.settings.home + "/.terminfo"});
  Strings jail_writes(layout.writable.paths.begin(), layout.writable.paths.end());
  if (!sandbox.project.empty()) jail_writes.push_back(sandbox.project);
  const auto file = find_terminfo(terminal, folders, jail_writes);
  if (!file) return;
  layout.shown[fmt::format("{}/{}/{}", jails_terminfo, terminal[0], terminal)] = *file;
  layout.why[jails_terminfo] = "your terminal's description";
  environment["TERMINFO"] = jails_terminfo;
}

bool opens_a_window(const std::string& program) {
  const char* list =
#include "generated/windowed_programs.inc"
      ;
  return contains(split(list, "\n"), name_of(program));
}

bool jail_can_run(const std::string& file, const jail::Layout& layout) {
  if (!layout.system.empty() && is_within_any(file, jail::system_folders()))
    return exists(layout.system + file) || read_link(layout.system + file);
  if (!file.starts_with('/') || access(file.c_str(), X_OK) != 0) return false;
  Strings visible = jail::system_folders();
  for (const jail::Exposure* exposure : {&layout.readable, &layout.writable}) {
    visible.insert(visible.end(), exposure->paths.begin(), exposure->paths.end());
    for (const auto& [link, target] : exposure->links) visible.push_back(link);
  }
  const auto real = real_path(file);
  return real && is_within_any(file, visible) && is_within_any(*real, visible);
}

// The program of a shell command, past `env` and any settings before it.
std::string program_in(std::string_view command) {
  command = trim(command);
  if (command.starts_with('"') || command.starts_with('\''))
    return std::string(command.substr(1, command.find(command[0], 1) - 1));
  for (const std::string& word : split(command, " \t")) {
    if (name_of(word) != "env" && !contains(word, "=")) return word;
  }
  return "";
}

std::optional<std::string> why_it_cannot_work(std::string program, const jail::Layout& layout,
                                              const std::string& path) {
  if (opens_a_window(program)) return "needs your desktop; name a program for the terminal";
  if (program.starts_with("~/")) program = layout.home + program.substr(1);
  const auto has_it = [&](const std::string& folder) {
    return jail_can_run(join_path(folder, program), layout);
  };
  if (std::ranges::any_of(split(path, ":"), has_it)) return std::nullopt;
  return "is not in the jail; show it with files.read, or name another";
}

}  // namespace

Strings bring_terminal(const Sandbox& sandbox, const StringMap& callers, jail::Layout& layout,
                       StringMap& environment) {
  if (!sandbox.is_personal()) return {};
  bring_terminfo(sandbox, callers, layout, environment);
  std::map<std::string, Strings> left_out;  // the variables, by what is wrong
  for (const char* name : {"EDITOR", "VISUAL", "PAGER"}) {
    const std::string command = variable_in(callers, name);
    const std::string program = program_in(command);
    if (program.empty() || environment.contains(name)) continue;
    if (const auto why = why_it_cannot_work(program, layout, variable_in(environment, "PATH"))) {
      left_out[fmt::format("{} {}", printable(program), *why)].emplace_back(name);
    } else {
      environment[name] = command;
    }
  }
  Strings notices;
  for (const auto& [why, names] : left_out) {
    notices.push_back(fmt::format("the jail does not get your {}, since {} in the profile's [env]",
                                  join(names, " and "), why));
  }
  return notices;
}

}  // namespace paddock::plan
