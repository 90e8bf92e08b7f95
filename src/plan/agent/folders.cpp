#include "plan/agent/folders.h"

#include "base/files.h"
#include "plan/agent/loans.h"

namespace paddock::plan {
namespace {

Strings values_of_folder_flags(const StringMap& flags, const Strings& arguments) {
  Strings values;
  std::string form;  // of the flag whose value comes next
  for (const std::string& argument : arguments) {
    if (argument == "--") break;
    std::string value = argument;
    if (argument.starts_with('-')) {
      const size_t equals = argument.find('=');
      const auto flag = flags.find(argument.substr(0, equals));
      form = flag == flags.end() ? "" : flag->second;
      if (equals == std::string::npos) continue;
      value = argument.substr(equals + 1);
    }
    if (form.empty()) continue;
    for (std::string& one : split(value, form == "commas" ? "," : ""))
      values.push_back(std::move(one));
    if (form != "many" || value != argument) form.clear();
  }
  return values;
}

// On the host, and with their links unresolved, so that the guards of files.write see those.
Strings named_folders(const Sandbox& sandbox, const RunRequest& request) {
  const policy::Agent& agent = sandbox.profile.agent;
  if (sandbox.in_service() || request.setup || request.arguments.empty() ||
      !contains(agent.commands, name_of(request.arguments[0])))
    return {};
  const std::string& here = request.folder.starts_with('/') ? request.folder : sandbox.project;
  Strings folders;
  for (const std::string& value : values_of_folder_flags(agent.folder_flags, request.arguments)) {
    const std::string path =
        value.starts_with("~/") ? sandbox.settings.home + value.substr(1) : join_path(here, value);
    const auto real = real_path(path);
    if (real && is_folder(*real) && !is_within(*real, sandbox.project)) folders.push_back(path);
  }
  return folders;
}

}  // namespace

std::optional<Sandbox> with_named_folders(const StateFolder& state, const Sandbox& sandbox,
                                          const RunRequest& request) {
  Strings folders = named_folders(sandbox, request);
  // The home folder and its dot folders hold logins, so only Paddock's own options open them.
  const auto home = real_path(sandbox.settings.home);
  std::erase_if(folders, [&](const std::string& folder) {
    const auto real = real_path(folder);
    return !home || !real || is_within(*home, *real) || real->starts_with(*home + "/.");
  });
  if (folders.empty() || !sandbox.is_personal() || is_apart(state, sandbox.id)) return std::nullopt;
  Sandbox wider = sandbox;
  wider.profile.files.write.insert(wider.profile.files.write.end(), folders.begin(), folders.end());
  return wider;
}

void explain_named_folders(const Sandbox& sandbox, const RunRequest& request, jail::Layout& layout,
                           Strings& notices) {
  const Strings trees(layout.writable.paths.begin(), layout.writable.paths.end());
  for (const std::string& folder : named_folders(sandbox, request)) {
    const auto real = real_path(folder);
    if (real && is_within_any(*real, trees)) {
      layout.why.emplace(*real, "named on the agent's command line");
    } else {
      notices.push_back(fmt::format(
          "the command names {}, which this sandbox cannot write; a profile's files.write opens it",
          printable(folder)));
    }
  }
}

}  // namespace paddock::plan
