#include "base/files.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/render.h"
#include "store/verify.h"

namespace paddock::cli {
namespace {

constexpr size_t max_key_bytes = 16 * kib;

Result<store::AuditKey> read_key(const std::string& path) {
  ASSIGN(const std::string pem, read_file(path, max_key_bytes));
  auto key = store::AuditKey::from_public(pem);
  if (!key) return key.error().within(path);
  return key;
}

// A file without a head would make any database pass.
Result<std::vector<JsonObject>> read_given_heads(const Strings& paths) {
  std::vector<JsonObject> heads;
  for (const std::string& path : paths) {
    const size_t before = heads.size();
    TRY(store::each_head(path, [&](const Json& line) { heads.push_back(line.as_object()); }));
    if (heads.size() == before)
      return fail(Fault::Invalid, "{} holds no head as `paddock audit head` prints them", path);
  }
  return heads;
}

struct VerifyOptions {
  std::string name;
  Strings heads;
  std::string key;
  std::string database;
  bool json = false;
};

struct AuditLogOptions {
  bool follow = false;
  bool json = false;
};

Result<contract::AuditReport> verify_file(const Client& client, const VerifyOptions& options,
                                          const std::vector<JsonObject>& heads) {
  ASSIGN(const std::string path, real_path(options.database));
  const std::string beside = join_path(parent_of(path), store::heads_file);
  // A copy under another name may well be older than the heads of its folder.
  const bool has_own = name_of(path) == "paddock.db" && exists(beside);
  store::Verification wanted;
  wanted.sandbox = options.name;
  if (has_own || !heads.empty() || !options.key.empty()) {
    std::string file = options.key;
    for (const std::string& folder : {parent_of(path), client.state_path()}) {
      const std::string usual = join_path(folder, store::public_key_file);
      if (file.empty() && exists(usual)) file = usual;
    }
    if (file.empty()) return fail(Fault::Invalid, "name the key of the heads with --key FILE");
    ASSIGN(const auto key, read_key(file));
    if (has_own) TRY(store::read_heads(beside, key, wanted.heads));
    for (const JsonObject& line : heads) wanted.heads.add(line, key);
  }
  return store::verify_timelines(path, wanted);
}

Task<Result<contract::AuditReport>> fetch_report(Client& client, const VerifyOptions& options) {
  CO_ASSIGN(auto heads, read_given_heads(options.heads));
  if (!options.database.empty()) co_return verify_file(client, options, heads);
  contract::Verification request{.sandbox = options.name, .heads = std::move(heads)};
  if (!options.key.empty()) {
    CO_ASSIGN(const auto key, read_key(options.key));
    request.key = key.public_pem();
  }
  co_return co_await client.call(routes::verify_timelines(request));
}

std::string render_finding(const contract::Finding& finding) {
  return printable(fmt::format("{}, event {}: {}", finding.name.value_or(finding.sandbox),
                               finding.event, finding.message)) +
         "\n";
}

Outcome verify_audit(Client& client, const VerifyOptions& options) {
  CO_ASSIGN(const auto report, co_await fetch_report(client, options));
  const auto& findings = report.findings;
  for (const contract::Finding& finding : findings)
    print(options.json ? render_json(finding) : render_finding(finding));

  if (options.json) {
    JsonObject summary = contract::encode(report);
    summary["findings"] = findings.size();
    summary["ok"] = findings.empty();
    print(render_json(summary));
  } else {
    for (const contract::SeenRestore& restore : report.restores) {
      print(fmt::format("restored at {} from a backup of {}, which lost the events under {}\n",
                        printable(restore.time), printable(restore.backup_time),
                        counted(restore.lost_heads, "signed head")));
    }
    print(fmt::format("{}: {}, {} ({}), {}; {}, with {} not yet under one\n",
                      findings.empty() ? "intact" : counted(std::ssize(findings), "finding"),
                      counted(report.timelines, "timeline"), counted(report.events, "event"),
                      counted(report.tombstones, "tombstone"), counted(report.turns, "turn"),
                      counted(report.heads, "signed head"),
                      counted(report.unsigned_events, "event")));
  }
  co_return findings.empty() ? 0 : 1;
}

Outcome print_heads(Client& client) {
  CO_ASSIGN(const auto reply, co_await client.call(routes::get_audit_heads()));
  if (reply.heads.empty()) say("there is no timeline to sign yet");
  for (const JsonObject& head : reply.heads) print(render_json(head));
  co_return 0;
}

Outcome print_key(Client& client) {
  CO_ASSIGN(const auto reply, co_await client.call(routes::get_audit_key()));
  print(printable(reply.key, "\n"));
  co_return 0;
}

Outcome print_daemon_log(Client& client, const AuditLogOptions& options) {
  for (std::int64_t after = 0;;) {
    const contract::EventsQuery query{std::to_string(after)};
    CO_ASSIGN(const auto page, co_await client.call(routes::list_daemon_events(query)));
    for (const contract::Event& event : page.events)
      print(options.json ? render_json(event) : render_event(event));
    after = page.next;
    if (!page.events.empty()) continue;
    if (!options.follow) co_return 0;
    co_await sleep_for(500ms);
  }
}

Command audit_log_command() {
  const auto options = std::make_shared<AuditLogOptions>();
  return {.name = "log",
          .summary = "Show the daemon's own timeline: API calls, failed logins and reloads",
          .parameters = {Parameter{"-f,--follow", &options->follow, "Go on with new events"},
                         json_flag(&options->json)},
          .action = with_daemon(print_daemon_log, options)};
}

Command audit_verify_command() {
  const auto options = std::make_shared<VerifyOptions>();
  return {.name = "verify",
          .summary = "Look for edited, removed and reordered events",
          .parameters = {optional_sandbox_argument(&options->name,
                                                   "The sandbox (default: all, removed ones too)"),
                         Parameter{"--head", &options->heads, "Also hold them to this signed head"}
                             .takes("FILE")
                             .offers(Offer::Files),
                         Parameter{"--key", &options->key, "The public key that signed the heads"}
                             .takes("FILE")
                             .offers(Offer::Files),
                         Parameter{"--database", &options->database,
                                   "Check this file, without a daemon"}
                             .takes("FILE")
                             .offers(Offer::Files),
                         json_flag(&options->json)},
          .action = with_daemon(verify_audit, options)};
}

Command audit_head_command() {
  return {.name = "head",
          .summary = "Print a signed head, to keep elsewhere",
          .action = with_daemon(print_heads)};
}

Command audit_key_command() {
  return {.name = "key",
          .summary = "Print the public key that signs heads",
          .action = with_daemon(print_key)};
}

}  // namespace

Command audit_command() {
  return {.name = "audit",
          .summary = "Check the timelines",
          .usage = "audit verify|head|key|log",
          .subcommands = {audit_verify_command(), audit_head_command(), audit_key_command(),
                          audit_log_command()}};
}

}  // namespace paddock::cli
