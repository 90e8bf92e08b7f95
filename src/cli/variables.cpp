#include "cli/variables.h"

#include "base/process.h"
#include "secrets/formats.h"

namespace paddock::cli {
namespace {

bool is_read_by_a_credential(const std::string& name, const policy::Profile& profile) {
  return std::ranges::any_of(profile.credentials, [&](const auto& credential) {
    return contains(credential.second.variables(), name);
  });
}

Result<bool> holds_a_secret(const secrets::Catalogue& catalogue, const std::string& name,
                            const std::string& value) {
  const Json assignment = JsonObject{{name, value}};
  ASSIGN(const auto suspects, secrets::find_suspects(catalogue, "json", to_text(assignment)));
  return !suspects.empty();
}

std::string credential_text(const std::string& name, const policy::Credential& use) {
  Strings hosts;
  for (const policy::Rule& host : use.hosts) hosts.push_back(host.text());
  std::string text =
      fmt::format("[credentials.{}]\nfrom = \"env:{}\"\nhosts = {}\nheader = {}\n", lower(name),
                  name, to_text(to_json(hosts)), to_text(to_json(use.headers())));
  if (!use.query.empty()) text += fmt::format("query = {}\n", to_text(Json(use.query)));
  if (use.in_path) text += "in_path = true\n";
  return text;
}

}  // namespace

Result<policy::Layer> variable_layer(const std::string& typed, const policy::Profile& profile) {
  const size_t equals = typed.find('=');
  const bool has_value = equals != std::string::npos;
  const std::string name = typed.substr(0, equals);
  if (!is_word(name, "_")) return fail("-e takes NAME or NAME=VALUE, as in -e RUST_LOG=debug");
  const std::string flag = "-e " + name;
  if (is_read_by_a_credential(name, profile)) {
    if (!has_value) return policy::Layer{flag, ""};
    return fail("{} is a credential, and a value given to -e is stored; export it instead", name);
  }
  if (!has_value && !whole_environment().contains(name))
    return fail("{}: that variable is not set here", flag);

  const std::string value =
      has_value ? typed.substr(equals + 1) : environment_variable(name.c_str());
  const auto catalogue = secrets::Catalogue::with(profile.secrets);
  ASSIGN(const bool is_secret, holds_a_secret(*catalogue, name, value));
  if (!is_secret || !profile.secrets.mask)
    return policy::Layer{flag, fmt::format("env.{} = {}\n", name, to_text(Json(value)))};

  const policy::KeyKind* kind = catalogue->recognise(name, value).kind;
  if (kind == nullptr || kind->use.hosts.empty() ||
      kind->use.type != policy::Credential::Type::Token) {
    return fail(
        "{0} looks like a secret, which the agent would hold; declare it as a credential in a "
        "profile, or put \"{0}\" in secrets.show there",
        name);
  }
  if (has_value)
    return fail("{0} is a key, and a value given to -e is stored; export it, and write -e {0}",
                name);
  return policy::Layer{flag, credential_text(name, kind->use)};
}

}  // namespace paddock::cli
