#include "config/audit_config.h"

#include "config/daemon_config.h"
#include "policy/toml_reader.h"
#include "policy/url.h"

namespace paddock::config {
namespace {

// All of it may have to wait in memory for the database.
constexpr std::int64_t largest_max_output = 64 * mib;

void read_path(policy::TomlTable& table, std::string_view key, std::string& out) {
  table.string(key, [&](const std::string& text) -> Status {
    out = text;
    if (text.starts_with('/')) return done;
    return fail("write an absolute path");
  });
}

void read_max_output(policy::TomlTable& table, std::int64_t& out) {
  if (table.is_number("max_output")) {
    std::optional<double> number;
    table.amount("max_output", number, true);
    if (number > 0) table.problem("max_output", R"(needs a unit and quotes, like "4MiB")");
    out = 0;
    return;
  }
  table.string("max_output", [&](const std::string& text) -> Status {
    ASSIGN(out, trim(text) == "0" ? Result<std::int64_t>(0) : parse_size(text));
    if (out <= largest_max_output) return done;
    return fail("write at most {}", format_size(largest_max_output));
  });
}

void read_sinks(policy::TomlTable& table, AuditSinks& sinks) {
  read_path(table, "heads", sinks.heads);
  read_path(table, "file", sinks.file);
  bool journald = false;
  std::string socket = "/run/systemd/journal/socket";
  table.flag("journald", journald);
  read_path(table, "journald_socket", socket);
  if (journald) sinks.journald = socket;
  table.string("collector", [&](const std::string& text) -> Status {
    sinks.collector = trim(text);
    TRY(policy::Url::parse(sinks.collector));
    return done;
  });
  read_path(table, "collector_token_file", sinks.collector_token_file);
  if (table.has("journald_socket") && !table.has("journald"))
    table.problem("journald_socket", "needs journald = true");
  if (table.has("collector_token_file") && !table.has("collector"))
    table.problem("collector_token_file", "needs a collector");
  if (!sinks.file.empty() && sinks.file == sinks.heads)
    table.problem("heads", "names the file of the events, which gets heads anyway");
}

}  // namespace

void read_audit_config(policy::TomlTable& root, DaemonConfig& config) {
  root.table("audit", [&audit = config.audit](policy::TomlTable& table) {
    table.duration("keep", audit.keep);
    read_max_output(table, audit.max_output);
    table.flag("whole_arguments", audit.whole_arguments);
    std::optional<Duration> interval;
    table.duration("head_interval", interval);
    audit.head_interval = interval.value_or(audit.head_interval);
    read_sinks(table, audit.sinks);
  });
}

}  // namespace paddock::config
