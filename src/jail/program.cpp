#include "jail/program.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/files.h"

namespace paddock::jail {
namespace {

constexpr int max_interpreters = 4;

bool is_executable(const std::string& path) {
  struct stat info{};
  return stat(path.c_str(), &info) == 0 && S_ISREG(info.st_mode) && access(path.c_str(), X_OK) == 0;
}

Strings python_libraries(const std::string& prefix) {
  Strings found;
  for (const std::string& name : list_folder(prefix + "/lib")) {
    if (name.starts_with("python")) found.push_back(fmt::format("{}/lib/{}", prefix, name));
  }
  return found;
}

bool is_runtime(const std::string& prefix) {
  const Strings libraries = python_libraries(prefix);
  return exists(prefix + "/include/node/node.h") ||
         std::any_of(libraries.begin(), libraries.end(),
                     [](const std::string& library) { return exists(library + "/os.py"); });
}

// The words of a file's "#!" line.
Strings interpreter_line(const std::string& file) {
  const auto fd = open_file(file, O_RDONLY | O_NONBLOCK);
  std::array<char, 256> start{};
  if (!fd || read(fd->get(), start.data(), start.size() - 1) < 0) return {};
  const std::string_view text = start.data();
  if (!text.starts_with("#!")) return {};
  return split(text.substr(0, text.find('\n')).substr(2), " \t\r");
}

class Locator {
 public:
  explicit Locator(const ProgramSearch& search) : search_(search) {}

  Program locate() {
    visit(search_.command, true, 0);
    return std::move(program_);
  }

 private:
  bool agent_writes(const std::string& path) const { return is_within_any(path, search_.writable); }

  bool agent_writes_any(const StringMap& links) const {
    return std::any_of(links.begin(), links.end(),
                       [&](const auto& link) { return agent_writes(link.first); });
  }

  // Folders that hold much besides one program: the home folder, those above it, and ~/.local.
  bool is_shared(const std::string& folder) const {
    return is_within(search_.home, folder) || folder == search_.home + "/.local";
  }

  std::optional<std::string> find(const std::string& name) {
    if (contains(name, "/")) return join_path(search_.folder, name);
    for (const std::string& entry : split(search_.path, ":")) {
      std::string file = join_path(join_path(search_.folder, entry), name);
      if (!is_executable(file)) continue;
      program_.path_folders.push_back(entry);
      return file;
    }
    return std::nullopt;
  }

  bool is_on_path(const std::string& real) const {
    const Strings entries = split(search_.path, ":");
    return std::any_of(entries.begin(), entries.end(), [&](const std::string& entry) {
      const auto traced = trace_path(join_path(join_path(search_.folder, entry), name_of(real)));
      return traced && traced->real == real && !agent_writes_any(traced->links);
    });
  }

  void show_parts(const std::string& folder, std::string_view names) {
    for (const std::string& name : split(names, " ")) show(join_path(folder, name));
  }

  // A link among an installation's parts is kept as a link, and opens nothing more.
  void show(const std::string& path) {
    if (const auto target = read_link(path)) {
      program_.exposure.links.emplace(path, *target);
    } else if (exists(path)) {
      program_.exposure.paths.insert(path);
    }
  }

  void show_installation(const std::string& file) {
    const std::string folder = parent_of(file);
    const std::string prefix = parent_of(folder);
    if (const size_t at = file.find("/node_modules/"); at != std::string::npos) {
      show(file.substr(0, at) + "/node_modules");
    } else if (name_of(folder) == "shims" && !is_shared(prefix)) {  // pyenv, rbenv, nodenv
      show_parts(prefix, "shims bin libexec plugins versions version pyenv.d rbenv.d nodenv.d");
    } else if (name_of(folder) == "bin" && !is_shared(prefix) && is_prefix(prefix)) {
      show_parts(prefix, "bin lib lib64 libexec include share ssl pyvenv.cfg conf release");
    } else {
      show(file);
      // A wrapper beside its packages, as an agent's own installer may leave it.
      if (!is_shared(folder) && exists(folder + "/package.json")) show(folder + "/node_modules");
      if (folder == search_.home + "/.local/bin" && runs_python(file)) {  // pip install --user
        for (const std::string& library : python_libraries(prefix)) show(library);
      }
    }
  }

  // A checkout with bin/ and lib/ is somebody's project, unless it is known for a runtime.
  static bool is_prefix(const std::string& folder) {
    return exists(folder + "/pyvenv.cfg") || is_runtime(folder) ||
           ((exists(folder + "/lib") || exists(folder + "/libexec")) && !exists(folder + "/.git"));
  }

  static bool runs_python(const std::string& file) {
    return contains(join(interpreter_line(file), " "), "python");
  }

  void visit(const std::string& name, bool trusted, int depth) {
    const auto file = depth <= max_interpreters ? find(name) : std::nullopt;
    if (!file || !is_executable(*file)) return;
    const auto traced = trace_path(*file);
    if (!traced) return;
    const std::string& real = traced->real;
    const bool visible = agent_writes(real) || is_within_any(real, system_folders());
    trusted = (trusted && !agent_writes_any(traced->links)) || is_on_path(real);
    if (!visible && !trusted && !is_runtime(parent_of(parent_of(real)))) return;

    program_.exposure.links.insert(traced->links.begin(), traced->links.end());
    if (!visible) show_installation(real);
    // A virtualenv's python is a link to another, and finds its packages beside the link.
    for (const auto& [link, target] : traced->links) {
      const std::string prefix = parent_of(parent_of(link));
      if (trusted && !agent_writes(link) && exists(prefix + "/pyvenv.cfg")) show_installation(link);
    }
    const bool script_trusted = !agent_writes(real);
    for (const std::string& interpreter : interpreters_of(real)) {
      visit(interpreter, script_trusted, depth + 1);
    }
  }

  static Strings interpreters_of(const std::string& file) {
    Strings interpreters;
    // A virtualenv's scripts name their python in a second line where the path is long.
    if (const std::string bin = parent_of(file);
        exists(parent_of(bin) + "/pyvenv.cfg") && name_of(file) != "python") {
      interpreters.push_back(bin + "/python");
    }
    for (const std::string& word : interpreter_line(file)) {
      if (word.starts_with('-') || contains(word, "=")) continue;
      interpreters.push_back(word);
      if (name_of(word) != "env") break;
    }
    return interpreters;
  }

  const ProgramSearch& search_;
  Program program_;
};

}  // namespace

Program locate_program(const ProgramSearch& search) {
  return Locator(search).locate();
}

}  // namespace paddock::jail
