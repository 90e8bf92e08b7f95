#include "cli/logins.h"

#include <algorithm>

#include "base/files.h"
#include "base/process.h"
#include "base/state_folder.h"
#include "cli/output.h"
#include "policy/logins.h"
#include "profiles/loader.h"

namespace paddock::cli {
namespace {

constexpr size_t max_login_bytes = 64 * kib;

std::string file_of_login(const policy::Login& login) {
  const std::string folder = environment_variable(login.folder_variable.c_str());
  if (folder.empty()) return profiles::resolve_path(login.file, home_folder(), "/");
  const auto real = real_path(folder);
  return join_path(real ? *real : folder, name_of(login.file));
}

bool is_set_aside(const policy::Login& login, const policy::Profile& profile) {
  return !profile.personal.enabled || std::ranges::any_of(login.unless_set, [&](const auto& name) {
    return profile.env.contains(name) || !environment_variable(name.c_str()).empty();
  });
}

// A JSON string is a TOML string too. With its '@' escaped, a value cannot read as a blank.
std::string fill_login(const policy::Login& login, const std::string& file, const Json& document) {
  StringMap values{{"SOURCE", "file:" + file}};
  for (const auto& [name, path] : login.blanks) values[name] = policy::text_at(document, path);
  std::string text = login.adds;
  for (const auto& [name, value] : values) {
    text =
        replace_all(text, fmt::format("@{}@", name), replace_all(to_quoted(value), "@", "\\u0040"));
  }
  return text;
}

// Nothing if the caller has not logged in that way. The error never quotes the file.
Result<std::optional<Json>> read_login_file(const policy::Login& login, const std::string& file,
                                            const std::string& project) {
  const auto real = real_path(file);
  if (!real) return std::optional<Json>();
  if (is_within(file, project) || is_within(*real, project))
    return fail("it lies in the project, where the agent could change it");
  ASSIGN(const std::string text, read_file(file, max_login_bytes));
  auto document = parse_json(text);
  if (!document) return fail("it is not JSON; log in again");
  if (policy::text_at(*document, login.member).empty()) return std::optional<Json>();
  return std::optional<Json>(std::move(*document));
}

}  // namespace

Status add_logins(std::vector<policy::Layer>& layers, const std::string& project) {
  for (size_t at = layers.size(); at-- > 0;) {
    Strings settled;
    for (const policy::Login& login : policy::logins_of(layers[at])) {
      const std::string file = file_of_login(login);
      if (contains(settled, file) || !exists(file)) continue;
      ASSIGN(const policy::Profile profile, policy::combine(layers));
      if (is_set_aside(login, profile)) continue;
      const auto document = read_login_file(login, file, project);
      if (document && !*document) continue;
      settled.push_back(file);
      if (!document) {
        say(fmt::format("the login in {} is not used: {}", file, document.error().message));
        continue;
      }
      layers.insert(layers.begin() + static_cast<std::ptrdiff_t>(at + 1),
                    {"login " + login.name, fill_login(login, file, document->value_or(Json()))});
    }
  }
  return done;
}

}  // namespace paddock::cli
