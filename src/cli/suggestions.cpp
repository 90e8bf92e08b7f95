#include "cli/suggestions.h"

#include <sys/stat.h>

#include <algorithm>

#include "base/crypto.h"
#include "base/files.h"
#include "cli/allowances.h"
#include "cli/pasted_path.h"
#include "jail/exposure.h"

namespace paddock::cli {
namespace {

constexpr Duration suggestion_life = 1min;
constexpr size_t max_ports_told = 16;
constexpr size_t max_pasted_bytes = 64 * mib;

}  // namespace

void Suggestions::add(Kind kind, std::string subject) {
  std::erase_if(open_, [&](const Suggestion& earlier) {
    return earlier.ends <= Clock::now() || (earlier.kind == kind && earlier.subject == subject);
  });
  // The newest is what the banner shows, so it is asked first.
  open_.insert(open_.begin(), {kind, std::move(subject), Clock::now() + suggestion_life});
}

bool Suggestions::is_wanted() const {
  return !open_.empty() && Clock::now() < open_.front().ends;
}

std::optional<std::string> Suggestions::take_state(const contract::Attention& state) {
  std::optional<std::string> news;
  for (const std::string& text : state.listening) {
    const std::int64_t port = parse_number(text).value_or(0);
    if (ports_told_.size() >= max_ports_told || !ports_told_.insert(port).second) continue;
    add(Kind::Port, text);
    news = fmt::format("a server listens on port {0}, or: paddock publish {1} {0}", port,
                       state.sandbox);
  }
  for (const std::string& host : state.unlisted) {
    if (!hosts_told_.insert(host).second) continue;
    add(Kind::Host, host);
    news = "no rule allows " + host;
  }
  return news;
}

bool Suggestions::is_outside_the_jail(const std::string& path) const {
  return !is_within(path, project_) && !is_within_any(path, jail::system_folders());
}

std::optional<std::string> Suggestions::take_input(std::string_view input) {
  if (!input.starts_with('\x1b')) return std::nullopt;
  const auto path = pasted_path(input, home_folder());
  if (!path || files_let_in_.contains(*path) || !is_outside_the_jail(*path)) return std::nullopt;
  const auto real = real_path(*path);
  struct stat info{};
  if (!real || is_within(*real, client_.state_path()) || stat(real->c_str(), &info) != 0 ||
      !S_ISREG(info.st_mode))
    return std::nullopt;
  add(Kind::File, *path);
  return "let in the pasted file " + *path;
}

Task<> Suggestions::converse(const Dialog& dialog) {
  std::erase_if(open_, [](const Suggestion& one) { return one.ends <= Clock::now(); });
  const std::vector<Suggestion> asked = std::exchange(open_, {});
  const bool has_hosts = std::ranges::count(asked, Kind::Host, &Suggestion::kind) > 0;
  contract::Deciding user{true};
  if (has_hosts) ignore(co_await client_.call(routes::hold_unlisted(sandbox_, user)));
  for (const Suggestion& one : asked) {
    auto ask = &Suggestions::ask_about_host;
    if (one.kind == Kind::Port) ask = &Suggestions::ask_about_port;
    if (one.kind == Kind::File) ask = &Suggestions::ask_about_file;
    const auto said = co_await (this->*ask)(dialog, one.subject);
    if (said && !*said) break;
    const std::string outcome = printable(said ? said->value_or("") : said.error().message);
    co_await dialog.show(outcome + "\n");
  }
  user.deciding = false;
  if (has_hosts) ignore(co_await client_.call(routes::hold_unlisted(sandbox_, user)));
}

Suggestions::Said Suggestions::ask_about_host(const Dialog& dialog, std::string host) {
  const std::optional<StateFolder>& state = client_.state();
  if (!state) co_return fail("only the operator can allow {}", host);
  co_await dialog.show(
      fmt::format("\nThe jail wants to connect to {}, which no rule allows.\n", printable(host)));
  // The name is the agent's, and must not be taken for a preset's.
  std::string entry = host;
  if (const auto preset = preset_covering(host)) {
    CO_ASSIGN(const Strings covered, Allowances::rules_of(Allowances::entry_for_preset(*preset)));
    const Strings choices{"p", "h", "n"};
    const std::string help = fmt::format(
        "The preset {0} allows:\n    {1}\nIf it is kept, later runs get all of `-p {0}`, with any "
        "credentials.\np: that preset   h: anything to this host   n: neither",
        *preset, join(covered, "\n    "));
    const std::optional<std::string> what = co_await dialog.choose(choices, help);
    if (!what) co_return what;
    if (*what != "p" && *what != "h") co_return std::optional<std::string>("Not allowed.");
    if (*what == "p") entry = Allowances::entry_for_preset(*preset);
  }
  const Strings choices{"o", "p", "a", "n"};
  const std::string help =
      "Allow it   o: once, in this sandbox   p: in this project   a: always   n: no";
  const std::optional<std::string> scope = co_await dialog.choose(choices, help);
  if (!scope) co_return scope;
  if (scope->empty() || *scope == "n") co_return std::optional<std::string>("Not allowed.");

  contract::AllowRules request;
  CO_ASSIGN(request.rules, Allowances::rules_of(entry));
  CO_ASSIGN(const auto reply, co_await client_.call(routes::allow(sandbox_, request)));
  Strings said{"Allowed."};
  if (*scope != "o") {
    const auto kept = *scope == "a" ? Allowances::Scope::Always : Allowances::Scope::Project;
    CO_TRY(Allowances(*state, project_).add(kept, entry));
    said.push_back(fmt::format("`paddock allow --remove {}` takes it back.", shell_quote(entry)));
  }
  said.insert(said.end(), reply.notices.begin(), reply.notices.end());
  co_return std::optional(join(said, " "));
}

Suggestions::Said Suggestions::ask_about_port(const Dialog& dialog, std::string port) {
  const Strings choices{"y", "n"};
  const std::string help = fmt::format(
      "\nA server in the jail listens on port {0}.\ny: publish it as localhost:{0}   n: no",
      printable(port));
  const std::optional<std::string> choice = co_await dialog.choose(choices, help);
  if (!choice) co_return choice;
  if (*choice != "y") co_return std::optional<std::string>("Not published.");
  const contract::Publication request{port};
  CO_TRY(co_await client_.call(routes::publish(sandbox_, request)));
  co_return std::optional(fmt::format("Published at http://localhost:{}/", port));
}

Task<Status> Suggestions::copy_in(std::string path, std::string bytes) {
  contract::FileToWrite place{{std::move(path)}};
  place.mode = "444";
  CO_TRY(co_await client_.call(routes::write_file(sandbox_, place).uploading(std::move(bytes))));
  co_return done;
}

Suggestions::Said Suggestions::ask_about_file(const Dialog& dialog, std::string path) {
  // It is read first, so that what goes in is what the user was shown.
  CO_ASSIGN(const std::string real, real_path(path));
  CO_ASSIGN(const std::string bytes, read_file(real, max_pasted_bytes));
  const Strings choices{"y", "n"};
  const std::string help = fmt::format(
      "\nYou pasted {}{} ({}).\ny: let a read-only copy in, with nothing in it masked   n: no",
      path, real == path ? "" : ", which leads to " + printable(real),
      format_size(std::ssize(bytes)));
  const std::optional<std::string> choice = co_await dialog.choose(choices, help);
  if (!choice) co_return choice;
  if (*choice != "y") co_return std::optional<std::string>("Not let in.");

  // A file that the jail has at that path may be the host's own, and is never replaced.
  const contract::FileToRead its_end{{path}, std::ssize(bytes)};
  const auto there = co_await client_.send(routes::read_file(sandbox_, its_end));
  Status copied = fail("that place is taken");
  if (!there && there.error().kind == Fault::NotFound) copied = co_await copy_in(path, bytes);
  if (copied) {
    files_let_in_.insert(path);
    co_return std::optional<std::string>(
        "It is in, at the same path. Paste it again if the agent has looked already.");
  }
  const std::string other = fmt::format("/tmp/pasted-{}/{}", hex(random_bytes(3)), name_of(path));
  CO_TRY(co_await copy_in(other, bytes));
  co_return std::optional(fmt::format("It cannot have the same path, so it is at {}", other));
}

}  // namespace paddock::cli
