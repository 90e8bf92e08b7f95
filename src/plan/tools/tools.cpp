#include "plan/tools/tools.h"

#include <algorithm>

#include "plan/tools/path_programs.h"

namespace paddock::plan {
namespace {

constexpr size_t max_project_parts = 200;

// The virtualenvs in the project's top two levels, and in the folders on the way to the command's.
Strings virtualenvs_near(const Sandbox& sandbox, const RunRequest& request, const ToolView& view) {
  Strings found;
  const auto note = [&](const std::string& folder) {
    if (exists(folder + "/pyvenv.cfg") && !contains(found, folder)) found.push_back(folder);
  };
  const auto note_in = [&](const std::string& folder) {
    for (const char* name : {".venv", "venv", "env"}) note(join_path(folder, name));
  };
  for (std::string folder = request.folder;
       folder.size() > sandbox.project.size() && is_within(folder, sandbox.project);
       folder = parent_of(folder))
    note_in(folder);
  note_in(sandbox.project);
  Strings parts = list_folder(sandbox.project);
  parts.resize(std::min(parts.size(), max_project_parts));
  for (const std::string& part : parts) note(join_path(sandbox.project, part + "/.venv"));
  for (const std::string& entry : split(request.environment.at("PATH"), ":")) {
    if (view.agent_writes(entry)) note(parent_of(entry));
  }
  return found;
}

// A virtualenv's links are the agent's to write, so they open a known runtime and nothing else.
Strings add_interpreters(const Sandbox& sandbox, const RunRequest& request, ToolView& view,
                         ToolchainPlanner& toolchains, const std::string& jail_home,
                         StringMap& environment) {
  Strings notices;
  for (const std::string& venv : virtualenvs_near(sandbox, request, view)) {
    const auto traced = jail::trace_path(venv + "/bin/python");
    if (!traced) continue;  // it is broken outside too
    if (!view.is_shown(traced->real))
      toolchains.add_if_marked(parent_of(parent_of(traced->real)), ToolchainPlanner::Trust::Agent);
    // Made with --copies, it finds its library through pyvenv.cfg.
    if (const auto text = read_file(venv + "/pyvenv.cfg", 64 * kib);
        text && view.agent_writes(traced->real)) {
      for (const std::string& line : split(*text, "\n")) {
        const auto base =
            line.starts_with("home = /") ? jail::trace_path(line.substr(7)) : fail("none");
        if (base && toolchains.add_if_marked(parent_of(base->real), ToolchainPlanner::Trust::Agent))
          view.show_links_to(*base);
      }
    }
    if (sandbox.is_copy()) {
      notices.push_back(fmt::format(
          "the virtualenv {} names its own path, so it does not work in the copy at {}; make "
          "one there, as `uv sync` does",
          printable(venv), sandbox.copy_target()));
    } else if (!view.is_shown(traced->real) || !view.show_links_to(*traced)) {
      // uv deletes a virtualenv whose interpreter is missing.
      environment["UV_PROJECT_ENVIRONMENT"] = jail_home + "/.cache/paddock-venv";
      notices.push_back(fmt::format(
          "the virtualenv {} does not work in the jail, which lacks {}; uv gets another, and "
          "files.read can show that installation",
          printable(venv), printable(traced->real)));
    }
  }
  return notices;
}

}  // namespace

Result<Strings> add_tools(const StateFolder& state, const Sandbox& sandbox,
                          const RunRequest& request, jail::Layout& layout, StringMap& environment) {
  Strings notices;
  const auto caller_path = request.environment.find("PATH");
  if (caller_path == request.environment.end()) return notices;
  ToolView view(sandbox, layout);
  ToolchainPlanner toolchains(state, sandbox, request.environment, view, layout, environment,
                              notices);
  TRY(toolchains.add_installed());

  PathPrograms programs(sandbox, caller_path->second, view, toolchains);
  Strings path;
  for (const Strings& entries : {programs.add_all(), split(environment["PATH"], ":")}) {
    for (const std::string& entry : entries) {
      if (!contains(path, entry)) path.push_back(entry);
    }
  }
  environment["PATH"] = join(path, ":");

  for (std::string& notice :
       add_interpreters(sandbox, request, view, toolchains, layout.home, environment))
    notices.push_back(std::move(notice));
  for (std::string& notice : programs.notices(path)) notices.push_back(std::move(notice));
  return notices;
}

void keep_path_in_login_shells(const std::string& path, jail::Layout& layout) {
  constexpr const char* file = "/etc/profile.d/paddock-path.sh";
  layout.files[file] = fmt::format(
      "case \":$PATH:\" in *:{0}:*) ;; *) PATH={0} ;; esac\nexport PATH\n", shell_quote(path));
  layout.why[file] = "keeps your PATH in a login shell";
}

}  // namespace paddock::plan
