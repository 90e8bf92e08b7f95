#include "egress/sources.h"

#include <poll.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <thread>

#include <cstring>
#include <ctime>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/files.h"
#include "base/log.h"
#include "base/process.h"
#include "egress/aws.h"
#include "egress/github_app.h"
#include "policy/logins.h"
#include "profiles/env_file.h"
#include "profiles/loader.h"

namespace paddock::egress {
namespace {

using Type = policy::Credential::Type;

constexpr size_t max_secret_bytes = 64 * kib;
constexpr Duration command_time = 60s;
constexpr Duration usual_refresh = 5min;

// Enough for a password manager to find its store and the user's keyring.
StringMap command_environment(const Origin& origin) {
  StringMap environment{
      {"HOME", origin.home}, {"PATH", "/usr/local/bin:/usr/bin:/bin"}, {"LANG", "C.UTF-8"}};
  if (const std::string runtime = fmt::format("/run/user/{}", geteuid()); is_folder(runtime)) {
    environment["XDG_RUNTIME_DIR"] = runtime;
    environment["DBUS_SESSION_BUS_ADDRESS"] = fmt::format("unix:path={}/bus", runtime);
  }
  return environment;
}

Result<std::string> run_command(const std::string& command, const Origin& origin) {
  ASSIGN(FdPair out, make_pipe());
  ASSIGN(FdPair err, make_pipe());
  ASSIGN(const pid_t child,
         spawn_clean("/bin/sh", {"sh", "-c", command}, command_environment(origin),
                     {-1, out.write.get(), err.write.get()}));
  out.write.reset();
  err.write.reset();
  std::array<pollfd, 2> pipes{{{out.read.get(), POLLIN, 0}, {err.read.get(), POLLIN, 0}}};
  std::array<std::string, 2> texts;
  const auto deadline = std::chrono::steady_clock::now() + command_time;
  int status = 0;
  // A helper that it leaves running may keep the pipes open, so its own end is what counts.
  for (bool ended = false;;) {
    ended = ended || waitpid(child, &status, WNOHANG) != 0;
    if (poll(pipes.data(), pipes.size(), ended ? 0 : 5) <= 0 && ended) break;
    for (size_t i = 0; i < pipes.size(); ++i) {
      if (pipes[i].revents == 0) continue;
      std::array<char, 4096> piece{};
      const ssize_t count = read(pipes[i].fd, piece.data(), piece.size());
      if (count <= 0) pipes[i].fd = -1;
      if (count > 0 && texts[i].size() <= max_secret_bytes) texts[i].append(piece.data(), count);
    }
    const bool too_much = texts[0].size() > max_secret_bytes;
    if (!too_much && std::chrono::steady_clock::now() < deadline) continue;
    if (!ended && kill(-child, SIGKILL) == 0) waitpid(child, nullptr, 0);
    if (too_much) return fail(Fault::Invalid, "it printed over {}", format_size(max_secret_bytes));
    return fail(Fault::Invalid, "it took over {}", format_duration(command_time));
  }
  if (status == 0) return std::move(texts[0]);
  const Strings complaints = split(texts[1], "\r\n");
  return fail(Fault::NotFound, "it exited with {}{}",
              WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
              complaints.empty() ? "" : "\n" + printable(shorten(complaints.back(), 200)));
}

class Reader {
 public:
  Reader(const Origin& origin, const Secrets& secrets, Material& material)
      : origin_(origin), secrets_(secrets), material_(material) {}

  Result<std::string> whole(const policy::Source& source) {
    if (source.kind == "env") return variable(source.locator);
    if (source.kind == "command") return run_command(source.locator, origin_);
    const auto bytes = read_noting(file_of(source, origin_), max_secret_bytes);
    if (bytes) return as_plain_text(*bytes);
    return Error{bytes.error().message,
                 bytes.error().code == ENOENT ? Fault::NotFound : Fault::Invalid};
  }

  // It goes into a header, and often comes with a line end or a byte order mark.
  Result<Secret> line(const policy::Source& source, const std::string& member = "") {
    ASSIGN(std::string text, whole(source));
    if (!member.empty()) {
      const auto document = parse_json(text);
      if (!document) return fail(Fault::Invalid, "it is not JSON");
      text = policy::text_at(*document, member);
      if (text.empty()) return fail(Fault::NotFound, "it has no string at {}", member);
    }
    const std::string_view value =
        trim(std::string_view(text).substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0));
    if (value.empty()) return fail(Fault::NotFound, "it is empty");
    if (printable(value) != value) return fail(Fault::Invalid, "it must be one line of plain text");
    return Secret(value);
  }

 private:
  Result<std::string> read_noting(const std::string& path, size_t limit) {
    material_.files[path] = stamp_of(path);
    return read_file(path, limit);
  }

  Result<std::string> variable(const std::string& name) {
    for (auto file = origin_.env_files.rbegin(); file != origin_.env_files.rend(); ++file) {
      if (!secrets_.contains(name_for_piped(*file))) material_.files[*file] = stamp_of(*file);
      const auto bytes = read_env_file(*file, secrets_);
      if (!bytes) return Error{bytes.error().message, Fault::Invalid};
      ASSIGN(const std::vector<profiles::Assignment> all, profiles::parse_env_file(*file, *bytes));
      for (auto found = all.rbegin(); found != all.rend(); ++found) {
        if (found->name != name) continue;
        if (!found->problem.empty()) {
          return fail(Fault::Invalid, "{}:{}: {}", *file, found->line, found->problem);
        }
        if (found->refers) {
          return fail(Fault::Invalid,
                      "{}:{}: tools disagree on what $ means here; write the value itself, in "
                      "single quotes",
                      *file, found->line);
        }
        if (!found->value.empty()) return found->value;
        break;
      }
    }
    const auto found = secrets_.find(name);
    if (found == secrets_.end()) return fail(Fault::NotFound, "{} is not set", name);
    return std::string(found->second.reveal());
  }

  const Origin& origin_;
  const Secrets& secrets_;
  Material& material_;
};

std::optional<std::int64_t> end_of_web_token(std::string_view token) {
  constexpr std::int64_t latest = INT64_MAX / 1000;
  const Strings parts = split(token, ".");
  if (parts.size() != 3) return std::nullopt;
  std::string encoded = replace_all(replace_all(parts[1], "-", "+"), "_", "/");
  encoded.append((4 - (encoded.size() % 4)) % 4, '=');
  const auto claims = parse_json(base64_decode(encoded).value_or(""));
  const std::int64_t seconds = claims ? number_of(*claims, "exp") : 0;
  if (seconds <= 0 || seconds > latest) return std::nullopt;
  return seconds * 1000;
}

Status load_aws(const policy::Credential& rules, Reader& reader, Material& material) {
  if (rules.from.kind != "env") {
    ASSIGN(const std::string text, reader.whole(rules.from));
    ASSIGN(AwsSource source, parse_aws_keys(text, rules.aws_profile));
    material.aws = std::move(source.keys);
    if (source.expires_at_ms && material.expires_at) {
      material.expires_at = std::min(*material.expires_at, *source.expires_at_ms - 60'000);
    }
    return done;
  }
  const Strings names = rules.variables();
  ASSIGN(material.aws.secret, reader.line(rules.from));
  ASSIGN(const Secret id, reader.line({"env", names[1]}));
  material.aws.id = id.reveal();
  auto token = reader.line({"env", names[2]});
  if (!token && token.error().kind != Fault::NotFound) return token.error();
  if (token) material.aws.session_token = std::move(*token);
  return done;
}

}  // namespace

Result<std::string> read_env_file(const std::string& path, const Secrets& secrets) {
  const auto piped = secrets.find(name_for_piped(path));
  if (piped != secrets.end()) return std::string(piped->second.reveal());
  return read_file(path, profiles::max_env_file_bytes);
}

std::string file_of(const policy::Source& source, const Origin& origin) {
  if (source.kind == "file")
    return profiles::resolve_path(source.locator, origin.home, origin.project);
  if (source.kind != "systemd") return {};
  const std::string folder = environment_variable("CREDENTIALS_DIRECTORY");
  return join_path(folder.empty() ? "/run/credentials/paddock.service" : folder, source.locator);
}

Result<std::string> read_source(const policy::Source& source, const Origin& origin) {
  const Secrets none;
  Material unused;
  return Reader(origin, none, unused).whole(source);
}

Status check_not_expired(const std::string& name, const policy::Credential& rules,
                         const Material& material) {
  if (!material.valid_until || now_ms() < *material.valid_until) return done;
  return fail("the credential {} expired at {}; {}", name, format_time(*material.valid_until),
              rules.advice.empty() ? "renew it outside the sandbox" : rules.advice);
}

std::optional<std::int64_t> parse_time(const std::string& text) {
  std::tm time{};
  const char* rest = strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &time);
  if (rest == nullptr) return std::nullopt;
  const std::string fraction(rest, std::strspn(rest, ".0123456789"));
  rest += fraction.size();
  const std::int64_t ms = parse_number((fraction + "0000").substr(1, 3)).value_or(0);
  std::tm zone{};
  if (*rest != '\0') rest = strptime(rest, "%z", &zone);
  if (rest == nullptr || *rest != '\0') return std::nullopt;
  return ((static_cast<std::int64_t>(timegm(&time)) - zone.tm_gmtoff) * 1000) + ms;
}

std::string stamp_of(const std::string& path) {
  struct stat info{};
  if (stat(path.c_str(), &info) != 0) return {};
  return fmt::format("{} {} {}.{}", info.st_ino, info.st_size, info.st_ctim.tv_sec,
                     info.st_ctim.tv_nsec);
}

Result<Material> load_material(const policy::Credential& rules, const Origin& origin,
                               const Secrets& secrets) {
  Material material;
  Reader reader(origin, secrets, material);
  if (rules.from.kind == "command" || rules.client_secret.kind == "command") {
    material.expires_at = now_ms() + rules.refresh.value_or(usual_refresh).count();
  }
  if (rules.type == Type::Aws) {
    TRY(load_aws(rules, reader, material));
  } else if (rules.type == Type::Ssh || rules.type == Type::GithubApp) {
    ASSIGN(const std::string text, reader.whole(rules.from));
    material.secret = Secret(text);
    if (rules.type == Type::GithubApp) TRY(check_app_key(text));
  } else {
    ASSIGN(material.secret, reader.line(rules.from, rules.member));
    if (!rules.member.empty()) material.valid_until = end_of_web_token(material.secret.reveal());
  }
  if (rules.client_secret) {
    auto secret = reader.line(rules.client_secret);
    if (!secret) return secret.error().within("its client_secret");
    material.client_secret = std::move(*secret);
  }
  return material;
}

}  // namespace paddock::egress
