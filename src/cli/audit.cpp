#include "base/files.h"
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
Result<JsonArray> read_given_heads(const Strings& paths) {
  JsonArray heads;
  for (const std::string& path : paths) {
    const size_t before = heads.size();
    TRY(store::each_head(path, [&](const Json& line) { heads.push_back(line); }));
    if (heads.size() == before)
      return fail(Fault::Invalid, "{} holds no head as `paddock audit head` prints them", path);
  }
  return heads;
}

Result<Json> verify_file(const Client& client, const Options& options, const JsonArray& heads) {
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
    for (const Json& line : heads) wanted.heads.add(line, key);
  }
  ASSIGN(JsonObject report, store::verify_timelines(path, wanted));
  return Json(std::move(report));
}

Task<Result<Json>> fetch_report(Client& client, const Options& options) {
  CO_ASSIGN(JsonArray heads, read_given_heads(options.heads));
  if (!options.database.empty()) co_return verify_file(client, options, heads);
  JsonObject request{{"sandbox", options.name}, {"heads", std::move(heads)}};
  if (!options.key.empty()) {
    CO_ASSIGN(const auto key, read_key(options.key));
    request["key"] = key.public_pem();
  }
  const Json body = std::move(request);
  co_return co_await client.post("/v1/audit/verify", body);
}

std::string render_finding(const Json& finding) {
  const std::string name = text_of(finding, "name");
  return printable(fmt::format("{}, event {}: {}",
                               name.empty() ? text_of(finding, "sandbox") : name,
                               number_of(finding, "event"), text_of(finding, "message"))) +
         "\n";
}

}  // namespace

Outcome audit_verify_command(Client& client, const Options& options) {
  CO_ASSIGN(const Json report, co_await fetch_report(client, options));
  const JsonArray& findings = array_of(report, "findings");
  for (const Json& finding : findings)
    print(options.json ? render_json(finding) : render_finding(finding));
  const auto count = [&](std::string_view key, std::string_view noun) {
    return counted(number_of(report, key), noun);
  };
  if (options.json) {
    JsonObject summary = report.is_object() ? report.get_object() : JsonObject();
    summary["findings"] = findings.size();
    summary["ok"] = findings.empty();
    print(render_json(summary));
  } else {
    print(fmt::format("{}: {}, {} ({}), {}; {}, with {} not yet under one\n",
                      findings.empty() ? "intact" : counted(std::ssize(findings), "finding"),
                      count("timelines", "timeline"), count("events", "event"),
                      count("tombstones", "tombstone"), count("turns", "turn"),
                      count("heads", "signed head"), count("unsigned_events", "event")));
  }
  co_return findings.empty() ? 0 : 1;
}

Outcome audit_head_command(Client& client, const Options& /*options*/) {
  CO_ASSIGN(const Json reply, co_await client.get("/v1/audit/head"));
  if (array_of(reply, "heads").empty()) say("there is no timeline to sign yet");
  for (const Json& head : array_of(reply, "heads")) print(render_json(head));
  co_return 0;
}

Outcome audit_key_command(Client& client, const Options& /*options*/) {
  CO_ASSIGN(const Json reply, co_await client.get("/v1/audit/key"));
  print(printable(text_of(reply, "key"), "\n"));
  co_return 0;
}

}  // namespace paddock::cli
