#include "policy/credential.h"

#include <algorithm>

#include "policy/fields.h"
#include "policy/logins.h"
#include "policy/url.h"

namespace paddock::policy {
namespace {

using Type = Credential::Type;

// No message here repeats the value: it may be a secret that was pasted by mistake.
TomlTable::Accept source_into(Source& source) {
  return [&source](const std::string& text) -> Status {
    const size_t colon = std::min(text.find(':'), text.size());
    source.kind = lower(trim(text.substr(0, colon)));
    source.locator = trim(text.substr(std::min(colon + 1, text.size())));
    if (!contains(Strings{"env", "file", "command", "systemd"}, source.kind) ||
        source.locator.empty() || source.locator.find('\0') != std::string::npos) {
      return fail(R"(say where the secret is, as in "env:NAME" or "file:PATH", never the secret)");
    }
    if (source.kind == "systemd" && !is_word(source.locator, "-_.")) {
      return fail("write the name that LoadCredential= gives it");
    }
    if (source.kind == "env") return check_variable_name(source.locator);
    return done;
  };
}

TomlTable::Accept name_into(std::string& name, const char* example) {
  return [&name, example](const std::string& text) -> Status {
    name = trim(text);
    if (is_word(name, "-_.")) return done;
    return fail(R"(write its name alone, as in "{}")", example);
  };
}

void read_type(TomlTable& table, Type& type) {
  const Strings names{"token", "aws", "oauth-refresh", "oauth-client", "ssh", "github-app"};
  std::string name = names[static_cast<size_t>(type)];
  table.choice("type", names, name);
  const auto found = std::find(names.begin(), names.end(), name);
  if (found != names.end()) type = static_cast<Type>(found - names.begin());
}

// Where in a request the placeholder is looked for.
void read_places(TomlTable& table, Credential& credential) {
  table.string("env", [&](const std::string& text) {
    credential.env = text;
    return check_variable_name(text);
  });
  read_request_places(table, credential);
  table.string("prefix", [&](const std::string& text) -> Status {
    credential.prefix = text;
    if (text.empty() || (text.size() <= 32 && is_word(text, "-_."))) return done;
    return fail(R"(write up to 32 letters, digits, '-', '_' or '.', as in "ghp_")");
  });
  if (credential.env.empty() && credential.from.kind == "env" && credential.type == Type::Token) {
    credential.env = credential.from.locator;
  }
  if (credential.env.empty() && credential.from && credential.from.kind != "env") {
    table.problem("env", R"(is missing; add env = "NAME", the variable for the placeholder)");
  } else if (credential.env.empty() && credential.type != Type::Token) {
    table.problem("env", R"(is missing; add env = "NAME", the variable for the access token)");
  }
}

void read_oauth(TomlTable& table, Credential& credential) {
  table.string("token_url", [&](const std::string& text) -> Status {
    credential.token_url = trim(text);
    ASSIGN(const Url url, Url::parse(credential.token_url));
    if (url.tls) return done;
    return fail("a secret is only sent over https");
  });
  table.string("client_id", credential.client_id);
  if (credential.type == Type::OauthRefresh) {
    table.string("client_secret", source_into(credential.client_secret));
  }
  table.choice("client_auth", {"basic", "body"}, credential.client_auth);
  table.string("scope", credential.scope);
  table.string("audience", credential.audience);
  // RFC 8707. Servers compare it byte for byte, and it may be a URN.
  table.string("resource", [&](const std::string& text) -> Status {
    credential.resource = trim(text);
    const std::string& uri = credential.resource;
    if (contains(uri, ":") && is_word(uri.substr(0, uri.find(':')), "+-.") &&
        uri.find_first_of("# ") == std::string::npos && printable(uri) == uri) {
      return done;
    }
    return fail(R"(write a whole URI without '#', as in "https://mcp.example/mcp")");
  });
  if (credential.token_url.empty() && !table.has("token_url")) {
    table.problem("token_url", R"(is missing; add token_url = "https://...")");
  }
  if (credential.client_id.empty())
    table.problem("client_id", R"(is missing; add client_id = "...")");
}

// A later layer's choice replaces an earlier one's. GitHub would take an empty one for all.
void read_narrowing(TomlTable& table, Credential& credential) {
  if (table.has("repositories")) credential.repositories.clear();
  table.list("repositories", [&](const std::string& text) {
    return name_into(credential.repositories.emplace_back(), "app")(text);
  });
  if (table.has("repositories") && credential.repositories.empty())
    table.problem("repositories", "name at least one");
  if (table.has("permissions")) credential.permissions.clear();
  table.table("permissions", [&](TomlTable& permissions) {
    for (const std::string& name : permissions.keys())
      permissions.choice(name, {"read", "write", "admin"}, credential.permissions[name]);
  });
  if (table.has("permissions") && credential.permissions.empty())
    table.problem("permissions", "name at least one");
}

void read_github_app(TomlTable& table, Credential& credential) {
  if (table.is_number("app")) {
    std::optional<std::int64_t> number;
    table.count("app", number);
    credential.client_id = std::to_string(number.value_or(0));
  } else {
    table.string("app", name_into(credential.client_id, "Iv23liAbCdEf"));
  }
  if (credential.client_id.empty())
    table.problem("app", R"(is missing; add app = "...", its client ID or its app ID)");
  table.count("installation", credential.installation);
  if (!credential.installation)
    table.problem("installation", "is missing; add the number that ends the URL of its settings");
  table.string("api_url", [&](const std::string& text) -> Status {
    credential.api_url = trim(text);
    if (credential.api_url.ends_with('/')) credential.api_url.pop_back();
    ASSIGN(const Url url, Url::parse(credential.api_url));
    return url.tls ? Status(done) : fail("a secret is only sent over https");
  });
  credential.token_url = fmt::format("{}/app/installations/{}/access_tokens", credential.api_url,
                                     credential.installation.value_or(0));
  read_narrowing(table, credential);
}

}  // namespace

void read_request_places(TomlTable& table, Credential& credential) {
  Strings headers;
  table.one_or_list("header", [&](const std::string& text) -> Status {
    headers.push_back(lower(trim(text)));
    if (is_word(headers.back(), "-_")) return done;
    return fail(R"(write the header's name alone, as in "Authorization")");
  });
  if (table.has("header")) credential.named_headers = headers;
  table.flag("ranges", credential.ranges);
  table.string("cookie", name_into(credential.cookie, "session"));
  table.flag("inject", credential.inject);
  if (credential.inject && credential.cookie.empty())
    table.problem("inject", R"(is for a cookie; add cookie = "NAME")");
  table.string("query", name_into(credential.query, "api_key"));
  table.flag("in_path", credential.in_path);
  table.flag("in_frames", credential.in_frames);
}

void read_credential(TomlTable& table, Credential& credential) {
  read_type(table, credential.type);
  table.string("from", source_into(credential.from));
  // What an earlier layer said of its source does not hold for another.
  if (table.has("from")) credential.member.clear();
  if (credential.type == Type::Token) {
    table.string("member", [&](const std::string& text) {
      return check_member_path(credential.member = text);
    });
  }
  table.string("advice", credential.advice);
  table.list("hosts", hosts_into(credential.hosts));
  table.flag("optional", credential.optional);
  table.duration("refresh", credential.refresh);
  if (credential.is_for_http()) {
    table.list("paths", [&](const std::string& text) -> Status {
      if (!text.starts_with('/')) return fail(R"(start the path with a slash: "/{}")", text);
      return into(credential.paths)(text);
    });
  }
  if (credential.type == Type::Aws) {
    table.string("profile", credential.aws_profile);
  } else if (credential.type == Type::Ssh) {
    table.string("known_hosts", credential.known_hosts);
  } else {
    read_places(table, credential);
    if (credential.type == Type::GithubApp) {
      read_github_app(table, credential);
    } else if (credential.type != Type::Token) {
      read_oauth(table, credential);
    }
  }

  if (!credential.from && !table.has("from")) {
    table.problem("from", R"(is missing; add from = "env:NAME")");
  }
  if (credential.hosts.empty()) {
    table.problem("hosts", R"(must name where the secret may go, as in hosts = ["example.com"])");
  }
}

Strings Credential::headers() const {
  if (named_headers) return *named_headers;
  return cookie.empty() && query.empty() ? Strings{"authorization"} : Strings();
}

std::string Credential::narrowing() const {
  JsonObject asked;
  if (!repositories.empty()) asked["repositories"] = to_json(repositories);
  if (!permissions.empty()) asked["permissions"] = to_json(permissions);
  return to_text(asked);
}

Strings Credential::variables() const {
  Strings names;
  for (const Source* source : {&from, &client_secret}) {
    if (source->kind == "env") names.push_back(source->locator);
  }
  if (type == Type::Aws && from.kind == "env") {
    // PREFIX_SECRET_ACCESS_KEY has its companions under the same prefix.
    const std::string marked = replace_all(from.locator, "SECRET_ACCESS_KEY", "\n");
    const std::string pattern = contains(marked, "\n") ? marked : "AWS_\n";
    names.push_back(replace_all(pattern, "\n", "ACCESS_KEY_ID"));
    names.push_back(replace_all(pattern, "\n", "SESSION_TOKEN"));
  }
  return names;
}

void read_credentials(TomlTable& table, std::map<std::string, Credential>& credentials) {
  for (const std::string& name : table.keys()) {
    if (!is_word(name, "-_")) table.problem(name, "use letters, digits, '-' and '_' in the name");
    table.table(name, [&](TomlTable& entry) { read_credential(entry, credentials[name]); });
  }
}

}  // namespace paddock::policy
