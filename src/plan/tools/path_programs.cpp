#include "plan/tools/path_programs.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "jail/program.h"

namespace paddock::plan {
namespace {

using Trust = ToolchainPlanner::Trust;

// Each costs a mount.
constexpr size_t max_single_programs = 400;
constexpr size_t max_script_bytes = 16 * mib;

bool can_be_run(const std::string& path) {
  struct stat info{};
  return stat(path.c_str(), &info) == 0 && S_ISREG(info.st_mode) && access(path.c_str(), X_OK) == 0;
}

enum class ProgramKind : std::uint8_t { None, Binary, Script };

// The mode is not enough, since some filesystems make every file executable.
ProgramKind kind_of_program(const std::string& file) {
  const auto fd = open_file(file, O_RDONLY | O_NONBLOCK);
  std::array<char, 4> start{};
  if (!fd || read(fd->get(), start.data(), start.size()) < 0) return ProgramKind::None;
  const std::string_view text(start.data(), start.size());
  if (text == "\177ELF") return ProgramKind::Binary;
  return text.starts_with("#!") ? ProgramKind::Script : ProgramKind::None;
}

}  // namespace

PathPrograms::PathPrograms(const Sandbox& sandbox, std::string path, ToolView& view,
                           ToolchainPlanner& toolchains)
    : keys_(sandbox.profile.secrets),
      path_(std::move(path)),
      view_(view),
      toolchains_(toolchains) {}

Strings PathPrograms::add_all() {
  const Strings entries = split(path_, ":");
  for (const std::string& entry : entries) {
    if (!entry.starts_with('/')) continue;
    if (const auto real = real_path(entry)) folders_.insert(*real);
  }
  Strings kept;
  for (const std::string& entry : entries) {
    if (auto inside = add_entry(entry)) kept.push_back(std::move(*inside));
  }
  return kept;
}

std::optional<std::string> PathPrograms::add_entry(const std::string& entry) {
  if (!entry.starts_with('/')) return entry;  // which the jail resolves in what it has
  const auto leave_out = [&](const std::string& why) {
    left_out_[why].push_back(entry);
    return std::nullopt;
  };
  const auto traced = jail::trace_path(entry);
  // The agent may yet make it, as `go install` does.
  if (!traced) {
    const bool may_come = is_within(entry, view_.home()) || view_.is_shown(entry);
    return may_come ? std::optional(entry) : std::nullopt;
  }
  const std::string& folder = traced->real;
  if (!view_.is_shown(folder)) {
    if (view_.agent_writes(folder)) return leave_out("the jail has a copy of the project instead");
    if (view_.agent_leads(*traced) || leaves_a_checkout(*traced))
      return leave_out("a jail could have made the link that leads there");
    if (const std::string why = toolchains_.why_unusable(folder); !why.empty())
      return leave_out(why);
  }
  const bool is_linked = view_.show_links_to(*traced);
  if (!view_.agent_writes(folder) && visited_.insert(folder).second) {
    const bool is_system = is_within_any(folder, jail::system_folders());
    if (!is_system && !(view_.is_shown(folder) && toolchains_.is_managed(folder)))
      toolchains_.add_if_marked(parent_of(folder), Trust::User);
    if (!view_.is_shown(folder)) {
      add_each_in(folder);
    } else if (!is_system || is_within(folder, "/usr/local")) {
      add_links_in(folder);  // the distribution's own folders are too large to search each time
    }
  }
  return is_linked ? entry : folder;
}

// In a folder that the jail sees whole, only links can lead to what it lacks. Relative ones are
// many and stay in the installation, apart from those that `npm link` makes.
void PathPrograms::add_links_in(const std::string& folder) {
  if (is_within(folder, "/nix/store")) return;
  std::set<std::string> good;  // shims all lead to one program
  for (const std::string& name : list_folder(folder)) {
    const std::string file = join_path(folder, name);
    const auto target = read_link(file);
    if (!target || good.contains(*target) ||
        (!target->starts_with('/') && !contains(*target, "node_modules") &&
         !target->starts_with("../../")))
      continue;
    if (const std::string why = can_be_run(file) ? try_program(file) : ""; why.empty()) {
      good.insert(*target);
    } else {
      left_out_[why].push_back(file);
    }
  }
}

// One by one, so that the folder's other files stay unseen and the agent can add its own.
void PathPrograms::add_each_in(const std::string& folder) {
  for (const std::string& name : list_folder(folder)) {
    const std::string file = join_path(folder, name);
    if (!name.starts_with('.') && can_be_run(file) && !view_.is_taken(file)) add_program(file);
  }
}

void PathPrograms::add_program(const std::string& file) {
  if (const std::string why = try_program(file); !why.empty()) left_out_[why].push_back(file);
}

std::string PathPrograms::try_program(const std::string& file) {
  const auto traced = jail::trace_path(file);
  if (!traced) return {};
  const std::string& real = traced->real;
  if (!view_.is_shown(real)) {
    if (view_.agent_writes(real)) return "the jail has a copy of the project instead";
    if (std::string why = toolchains_.why_unusable(real); !why.empty()) return why;
    if (view_.agent_leads(*traced) || leaves_a_checkout(*traced)) {
      if (!toolchains_.add_if_marked(parent_of(parent_of(real)), Trust::Agent))
        return "a jail could have made the link that leads there";
    } else if (std::string why = add_installation(file, *traced); !why.empty()) {
      return why;
    }
  } else if (!view_.agent_writes(real) && !view_.agent_leads(*traced)) {
    // A virtualenv's python is a link to another, and finds its packages beside the link.
    for (const auto& [link, target] : traced->links) {
      if (!view_.is_shown(link)) toolchains_.add_if_marked(parent_of(parent_of(link)), Trust::User);
    }
  }
  const bool is_linked = view_.agent_leads(*traced) || leaves_a_checkout(*traced)
                             ? view_.show_links_to(*traced)
                             : view_.show_links(traced->links);
  return is_linked ? "" : "a link on the way cannot be made in the jail";
}

std::string PathPrograms::add_installation(const std::string& file, const jail::Traced& traced) {
  const std::string& real = traced.real;
  if (!view_.may_show(real)) return "it lies in what a jail must not see";
  const ProgramKind kind = kind_of_program(real);
  if (kind == ProgramKind::None) return "it is no binary and has no #! line";
  // A package's script is public, and may be large.
  if (kind == ProgramKind::Script && !contains(real, "/node_modules/")) {
    const auto text = read_file(real, max_script_bytes);
    if (!text) return "it is too large to search for keys";
    if (keys_.finds_one_in(*text)) return "it holds a key";
  }
  if (++single_files_ > max_single_programs)
    return fmt::format("a jail gets at most {} programs one by one", max_single_programs);

  const std::string why = fmt::format("for {} on your PATH", name_of(file));
  const std::string checkout = checkout_of(parent_of(real));
  if (name_of(parent_of(real)) == "bin")
    toolchains_.add_if_marked(parent_of(parent_of(real)), Trust::User);
  const jail::Exposure needs =
      jail::locate_program({file, "/", path_, view_.home(), view_.agent_trees()}).exposure;
  for (const std::string& path : needs.paths) {
    if (view_.is_shown(path)) continue;
    const std::string prefix = parent_of(path);
    if (!checkout.empty() && !is_within(path, checkout)) {
      toolchains_.add_if_marked(prefix, Trust::Agent);
    } else if (!folders_.contains(path) && !toolchains_.is_aside(path) &&
               !contains(Strings{"conf", "ssl"}, name_of(path)) &&
               // An interpreter that is on the PATH gets its own examination.
               (!folders_.contains(prefix) || is_folder(path))) {
      if (toolchains_.add_if_marked(prefix, Trust::User) && name_of(path) != "libexec") continue;
      const bool is_packages = name_of(path) == "node_modules";
      // A part of a checkout is somebody's project.
      if (!checkout.empty() && prefix != checkout && !is_packages && is_folder(path)) continue;
      if (view_.show(path, why) && !is_packages) hide_keys_in(path);
    }
  }
  view_.show(real, why);
  if (checkout.empty()) view_.show_links(needs.links);
  return {};
}

void PathPrograms::hide_keys_in(const std::string& folder) {
  for (const std::string& name : list_folder(folder)) {
    const std::string file = join_path(folder, name);
    if (read_link(file) || is_folder(file) || kind_of_program(file) == ProgramKind::Binary)
      continue;
    const auto text = read_file(file, 256 * kib);
    if (text && keys_.finds_one_in(*text)) view_.hide(file, "it holds a key");
  }
}

// Another project's jail may have written in a checkout. Managers that are installed by cloning,
// and a home folder that is kept in git, do not count.
std::string PathPrograms::checkout_of(const std::string& folder) {
  if (is_within(view_.home(), folder) || toolchains_.is_managed(folder)) return {};
  if (const auto known = checkouts_.find(folder); known != checkouts_.end()) return known->second;
  std::string checkout = exists(folder + "/.git") ? folder : checkout_of(parent_of(folder));
  return checkouts_[folder] = std::move(checkout);
}

bool PathPrograms::leaves_a_checkout(const jail::Traced& traced) {
  return std::ranges::any_of(traced.links, [&](const auto& link) {
    const std::string checkout = checkout_of(parent_of(link.first));
    return !checkout.empty() && !is_within(traced.real, checkout);
  });
}

Strings PathPrograms::notices(const Strings& jail_path) const {
  const auto namesake_of = [&](const std::string& file) -> std::string {
    for (const std::string& entry : jail_path) {
      const std::string other = join_path(entry, name_of(file));
      const auto real = entry.starts_with('/') ? real_path(other) : fail("relative");
      if (real && view_.is_shown(*real) && can_be_run(*real)) return other;
    }
    return {};
  };
  Strings lines;
  for (const auto& [why, paths] : left_out_) {
    Strings missing;
    Strings replaced;
    for (const std::string& path : paths) {
      const bool is_entry = is_folder(path);
      if (const auto real = real_path(path);
          !is_entry && real && view_.is_shown(*real) && namesake_of(path) == path)
        continue;  // it is the command, or the profile shows it
      missing.push_back(path);
      // Such a folder may be vast and slow, and its programs are of another system.
      if (is_entry && !toolchains_.why_unusable(path).empty() && is_within(path, "/mnt")) continue;
      for (const std::string& name : is_entry ? list_folder(path) : Strings{name_of(path)}) {
        if (const std::string other = namesake_of(name); !other.empty())
          replaced.push_back(fmt::format("{} is {}", name, other));
      }
    }
    if (missing.empty()) continue;
    std::string line =
        fmt::format("left out {} of your PATH: {}", shorten(join(missing, ", "), 400), why);
    if (!replaced.empty())
      line += fmt::format("; in the jail, {}", shorten(join(replaced, ", "), 800));
    lines.push_back(printable(line + "; files.read can show more"));
  }
  return lines;
}

}  // namespace paddock::plan
