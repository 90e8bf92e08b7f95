#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/units.h"
#include "policy/rule.h"

namespace paddock::policy {

class TomlTable;

// Where a secret is kept.
struct Source {
  std::string kind;  // "env", "file", "command" or "systemd"; empty: nowhere
  std::string locator;

  explicit operator bool() const { return !kind.empty(); }
  std::string text() const { return kind + ":" + locator; }
  bool operator==(const Source&) const = default;
};

struct Credential {
  enum class Type : std::uint8_t { Token, Aws, OauthRefresh, OauthClient, Ssh, GithubApp };

  Type type = Type::Token;
  // The token, AWS's secret key, the refresh token, the client's secret, or a private key.
  Source from;
  std::string member;  // if set, the source holds JSON, and this is the path of the secret in it
  std::string advice;  // for the user, if the secret is missing or has expired
  std::string env;
  std::vector<Rule> hosts;
  Strings paths;  // none: all
  std::optional<Strings> named_headers;
  std::string cookie;
  std::string query;
  bool in_path = false;
  bool in_frames = false;  // a WebSocket's text messages
  std::string prefix;
  bool optional = false;
  bool inject = false;              // its cookie is added to requests that lack it
  std::string service;              // if set, it goes only with the calls of that service
  bool ranges = false;              // whether its hosts may be asked for a part of a file
  std::optional<Duration> refresh;  // how long a command's output is used

  std::string aws_profile = "default";

  std::string token_url;
  std::string client_id;
  Source client_secret;
  std::string client_auth = "basic";
  std::string scope;
  std::string audience;
  std::string resource;

  // A GitHub App has a token_url and a client_id too, and may ask for less than it has.
  std::string api_url = "https://api.github.com";
  std::optional<std::int64_t> installation;
  Strings repositories;
  StringMap permissions;

  std::string known_hosts;

  // In lower case. Authorization, unless another place is named.
  Strings headers() const;
  // Whether the credential goes into HTTP requests.
  bool is_for_http() const { return type != Type::Ssh; }
  // Whether a server trades the secret for the tokens that are sent.
  bool has_token_server() const {
    return type == Type::OauthRefresh || type == Type::OauthClient || type == Type::GithubApp;
  }
  // Those repositories and permissions, as GitHub is asked for them.
  std::string narrowing() const;
  // The caller's variables that it is read from.
  Strings variables() const;

  bool operator==(const Credential&) const = default;
};

// The keys that say where in a request it goes.
void read_request_places(TomlTable& table, Credential& credential);
void read_credential(TomlTable& table, Credential& credential);
// Applies a [credentials] table.
void read_credentials(TomlTable& table, std::map<std::string, Credential>& credentials);

}  // namespace paddock::policy
