#include <algorithm>
#include <utility>

#include "base/files.h"
#include "profiles/mirrors.h"

namespace paddock::profiles {
namespace {

// Rewrites the system's sources for a jail: only those on the web, and no comment or password.
class AptSources {
 public:
  explicit AptSources(const ClientSetup& setup) : setup_(setup) {}

  Status add_file(const std::string& file) {
    ASSIGN(const std::string text, setup_.read(file));
    const Status added = file.ends_with(".list") ? add_lines(text) : add_stanzas(text);
    if (!added) return added.error().within("a source in " + file);
    return done;
  }

  Result<std::string> layer() {
    if (rules_.empty()) {
      return fail(Fault::NotFound,
                  "{0}/sources.list and {0}/sources.list.d name no http or https source",
                  setup_.apt_folder);
    }
    show(setup_.apt_folder + "/trusted.gpg");
    show(setup_.apt_folder + "/trusted.gpg.d");
    show("/var/lib/dpkg/status");
    return fmt::format(
        "network.allow = {}\nfiles.read = {}\n"
        "files.generate.'/etc/apt/sources.list'.text = {}\n"
        "files.generate.'/etc/apt/sources.list.d/paddock.sources'.text = {}\n",
        toml_list(rules_), toml_list(shown_), toml_string(lines_), toml_string(stanzas_));
  }

 private:
  void show(const std::string& path) {
    if (path.starts_with('/') && exists(path) && !setup_.agent_controls(path))
      shown_.push_back(path);
  }

  void show_keyrings(std::string_view signed_by) {
    for (const std::string& path : split(signed_by, ", \t\n")) {
      if (path.ends_with(".gpg") || path.ends_with(".asc") || path.ends_with(".pgp")) show(path);
    }
  }

  // The source's address for the jail, now allowed; empty for a disc, a folder and the like.
  Result<std::string> admit(std::string address) {
    // Cloud images keep their mirrors in a file, best first.
    if (constexpr std::string_view listed = "mirror+file:"; address.starts_with(listed)) {
      ASSIGN(const std::string list, setup_.read(address.substr(listed.size())));
      const Strings lines = split(list, "\r\n");
      const auto first = std::find_if(lines.begin(), lines.end(), is_on_the_web);
      if (first != lines.end()) address = split(*first, " \t").front();
    }
    if (!is_on_the_web(address)) return std::string();
    ASSIGN(const Mirror mirror, Mirror::parse(address));
    rules_.push_back(mirror.rule("GET,HEAD", "/**"));
    return mirror.url;
  }

  static bool is_on_the_web(const std::string& address) {
    return lower(address).starts_with("http://") || lower(address).starts_with("https://");
  }

  // TYPE [OPTIONS] ADDRESS SUITE COMPONENTS
  Status add_lines(const std::string& text) {
    for (const std::string& line : split(text, "\r\n")) {
      Strings words = split(line.substr(0, line.find('#')), " \t");
      if (words.size() < 3 || (words[0] != "deb" && words[0] != "deb-src")) continue;
      size_t at = 1;
      for (bool open = words[1].starts_with('['); open && at + 1 < words.size(); ++at) {
        open = !words[at].ends_with(']');
        const Strings option = split(words[at], "[=]");
        if (option.size() == 2 && lower(option[0]) == "signed-by") show_keyrings(option[1]);
      }
      ASSIGN(words[at], admit(replace_all(words[at], "\"", "")));
      if (!words[at].empty()) lines_ += join(words, " ") + "\n";
    }
    return done;
  }

  // Fields of "Name: value", continued on indented lines, with an empty line between sources.
  Status add_stanzas(const std::string& text) {
    StringMap fields;
    std::string name;
    // A mark at each line's start keeps the empty ones through split().
    for (const std::string& marked : split(">" + replace_all(text, "\n", "\n>") + "\n>", "\n")) {
      const std::string line = replace_all(marked.substr(1), "\r", "");
      if (line.starts_with('#')) continue;
      if (trim(line).empty()) {
        TRY(add_stanza(std::exchange(fields, {})));
      } else if (line[0] == ' ' || line[0] == '\t') {
        fields[name] += "\n" + line;
      } else if (const size_t colon = line.find(':'); colon != std::string::npos) {
        name = lower(trim(line.substr(0, colon)));
        fields[name] = line.substr(colon + 1);
      }
    }
    return done;
  }

  Status add_stanza(StringMap fields) {
    const auto enabled = fields.extract("enabled");
    const Strings off{"no", "false", "off", "without", "disable", "0"};
    if (enabled && contains(off, lower(trim(enabled.mapped())))) return done;
    std::string addresses;
    for (const std::string& written : split(fields["uris"], " \t\n")) {
      ASSIGN(const std::string address, admit(written));
      if (!address.empty()) addresses += " " + address;
    }
    if (addresses.empty()) return done;
    fields["uris"] = addresses;
    for (const auto& [name, value] : fields) {
      if (name == "signed-by") show_keyrings(value);
      // apt ignores these, so they may hold any note.
      if (name.empty() || name.starts_with("x-") || name == "description") continue;
      stanzas_ += fmt::format("{}:{}\n", name, value);
    }
    stanzas_ += "\n";
    return done;
  }

  const ClientSetup& setup_;
  Strings rules_;
  Strings shown_;
  std::string lines_;
  std::string stanzas_;
};

}  // namespace

Result<std::string> apt_layer(const ClientSetup& setup) {
  AptSources sources(setup);
  TRY(sources.add_file(setup.apt_folder + "/sources.list"));
  const std::string parts = setup.apt_folder + "/sources.list.d";
  for (const std::string& name : list_folder(parts)) {
    if (is_word(name, "-_.") && (name.ends_with(".list") || name.ends_with(".sources"))) {
      TRY(sources.add_file(join_path(parts, name)));
    }
  }
  return sources.layer();
}

}  // namespace paddock::profiles
