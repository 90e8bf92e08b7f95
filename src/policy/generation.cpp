#include "policy/generation.h"

#include <algorithm>

#include "base/files.h"
#include "policy/fields.h"

namespace paddock::policy {
namespace {

constexpr size_t max_generated_files = 100;

// Paddock's own files, on which the jail's users, names and trust rest.
bool is_reserved(const std::string& path) {
  static const Strings reserved = split(
      "/etc/gitattributes /etc/gitignore /etc/group /etc/hostname /etc/hosts /etc/mtab "
      "/etc/nsswitch.conf /etc/passwd /etc/resolv.conf /etc/ssh/ssh_known_hosts /etc/ssl "
      "/run/paddock/apt.conf /run/paddock/bundle.pem /run/paddock/ca.pem /run/paddock/empty "
      "/run/paddock/mcp.json /run/paddock/services /run/paddock/skills /run/paddock/ssh",
      " ");
  return path.starts_with("/run/paddock/stand-in-") ||
         std::ranges::any_of(reserved, [&](const std::string& own) {
           return is_within(path, own) || is_within(own, path);
         });
}

// These places are the sandbox's own, so no generated file reaches the project or the host.
Status check_generated_path(const std::string& path, const Generation& generation) {
  const Strings parts = split(path, "/");
  const bool is_tidy = path == (path.starts_with('/') ? "/" : "") + join(parts, "/") &&
                       !contains(parts, ".") && !contains(parts, "..") && printable(path) == path;
  if (!is_tidy ||
      !(path.starts_with("~/") || path.starts_with("/etc/") || path.starts_with("/run/paddock/"))) {
    return fail(R"(name a file in "~/", /etc or /run/paddock, by its plain path in quotes)");
  }
  if (is_reserved(path)) return fail("that place is Paddock's own; choose another");
  for (const auto& [other, file] : generation.files) {
    if (other != path && (is_within(path, other) || is_within(other, path)))
      return fail("{} is generated too, and a file cannot be a folder", other);
  }
  if (generation.files.size() >= max_generated_files && !generation.files.contains(path))
    return fail("generate at most {} files", max_generated_files);
  return done;
}

TomlTable::Accept variable_into(std::string& name) {
  return [&name](const std::string& text) {
    name = text;
    return check_variable_name(text);
  };
}

void read_generated_file(TomlTable& table, GeneratedFile& file) {
  table.string("text", [&](const std::string& text) -> Status {
    file.text = text;
    return done;
  });
  table.string("with_services", file.with_services);
  table.choice("when", {"always", "services", "unprivileged", "no-ssh"}, file.when);
  table.string("variable", variable_into(file.variable));
  table.string("named_by", variable_into(file.named_by));
  if (!file.text && file.variable.empty() && !table.has("text"))
    table.problem("text", "is missing; add text = '''...'''");
}

void read_generated_files(TomlTable& table, Generation& generation) {
  for (const std::string& path : table.keys()) {
    if (const Status allowed = check_generated_path(path, generation); !allowed) {
      table.reject(path, allowed.error().message);
    } else if (!table.is_table(path)) {
      table.reject(path, fmt::format(R"(write "{}".text = '''...''')", path));
    } else {
      table.table(path,
                  [&](TomlTable& entry) { read_generated_file(entry, generation.files[path]); });
    }
  }
}

void read_blank(TomlTable& table, Blank& blank) {
  table.string("value_of", variable_into(blank.value_of));
  table.count("last", blank.last);
  table.list("name_of", [&](const std::string& name) {
    return variable_into(blank.name_of.emplace_back())(name);
  });
  table.string("otherwise", blank.otherwise);
  if (blank.value_of.empty() == blank.name_of.empty())
    table.problem("value_of", "a blank has either value_of or name_of");
  if (blank.last && blank.value_of.empty()) table.problem("last", "is for value_of");
}

void read_blanks(TomlTable& table, Generation& generation) {
  for (const std::string& name : table.keys()) {
    if (name == "FOLDER" || name == "PROJECT" || name == "AUTHORITIES" ||
        name.starts_with("SERVICES_")) {
      table.reject(name, "Paddock fills that blank itself; choose another name");
    } else if (!is_word(name, "_")) {
      table.reject(name, "use letters, digits and '_' in the name, without the two '@'");
    } else {
      table.table(name, [&](TomlTable& entry) { read_blank(entry, generation.blanks[name]); });
    }
  }
}

}  // namespace

std::string Blank::value_in(const StringMap& environment) const {
  for (const std::string& name : name_of) {
    if (environment.contains(name) && !environment.at(name).empty()) return name;
  }
  const auto found = environment.find(value_of);
  if (found == environment.end()) return otherwise;
  const std::string& value = found->second;
  return value.substr(value.size() - std::min<size_t>(value.size(), last.value_or(INT64_MAX)));
}

bool Generation::has_text_for(const std::string& path) const {
  return files.contains(path) && files.at(path).text;
}

void Generation::take_texts_from(StringMap& env) {
  for (auto& [path, file] : files) {
    if (auto entry = env.extract(file.variable)) file.text = std::move(entry.mapped());
  }
}

void read_generation(TomlTable& table, Generation& generation) {
  table.table("generate", [&](TomlTable& inner) { read_generated_files(inner, generation); });
  table.table("blanks", [&](TomlTable& inner) { read_blanks(inner, generation); });
}

}  // namespace paddock::policy
