#include <unistd.h>

#include <cmath>

#include "api/sandbox_lists.h"
#include "base/log.h"
#include "e2b/pausing.h"
#include "e2b/routes.h"
#include "egress/sources.h"
#include "policy/default_limits.h"

namespace paddock::e2b {
namespace {

constexpr std::int64_t max_page = 100;
// E2B's shape has no way to say that there is no deadline.
constexpr std::string_view never = "9999-12-31T23:59:59.000Z";

struct Size {
  std::int64_t cpus = sysconf(_SC_NPROCESSORS_ONLN);
  std::int64_t memory = policy::default_memory();
};

// A sandbox whose profile no longer parses must still be listed.
Size size_of(const Record& record) {
  Size size;
  if (const auto sandbox = Sandbox::from(record)) {
    const policy::Limits& limits = sandbox->profile.limits;
    if (limits.cpus) size.cpus = static_cast<std::int64_t>(std::ceil(*limits.cpus));
    size.memory = limits.memory.value_or(size.memory);
  }
  return size;
}

std::string_view state_of(const Record& record) {
  return is_paused(record) ? "paused" : "running";
}

JsonObject summary_of(const Record& record) {
  const store::Terms& terms = record.settings.terms;
  const Size size = size_of(record);
  return {{"sandboxID", record.id},
          {"templateID", terms.asked_profile},
          {"alias", terms.asked_profile},
          {"metadata", to_json(terms.labels)},
          {"startedAt", format_time(record.created_at)},
          {"endAt", record.deadline ? format_time(*record.deadline) : std::string(never)},
          {"state", state_of(record)},
          {"cpuCount", size.cpus},
          {"memoryMB", size.memory / std::int64_t{mib}},
          {"envdVersion", envd_version}};
}

RawReply describe_sandbox(Call& call) {
  CO_ASSIGN(const Record record, co_await call.sandbox());
  const store::Terms& terms = record.settings.terms;
  JsonObject shown = summary_of(record);
  shown["lifecycle"] = JsonObject{{"onTimeout", terms.deadline_removes ? "kill" : "pause"},
                                  {"autoResume", terms.e2b.resumes_on_demand}};
  shown["network"] = JsonObject{{"allowPublicTraffic", !terms.e2b.has_private_ports}};
  co_return api::json_response(shown);
}

struct ListQuery {
  std::string metadata;
  std::string state;
  std::string started_after;
  std::string profile;
  std::string order;
  std::int64_t limit = max_page;
  std::string after;

  contract::Fields fields() {
    return {FIELD(metadata),
            FIELD(state),
            FIELD(started_after).called("startedAfter"),
            FIELD(profile).called("template"),
            FIELD(order),
            FIELD(limit),
            FIELD(after).called("nextToken")};
  }
};

// What a list selects by, beyond what the control API does.
struct ListFilter {
  Strings states;
  std::string profile;
  std::int64_t started_after = 0;

  // An application that kills all that it lists must not meet the sandboxes of a user's projects.
  bool keeps(const Record& record) const {
    return record.project == no_project && record.created_at >= started_after &&
           (states.empty() || contains(states, state_of(record))) &&
           (profile.empty() || profile == record.settings.terms.asked_profile);
  }
};

Result<ListFilter> filter_of(const ListQuery& query) {
  ListFilter filter{split(query.state, ","), query.profile};
  for (const std::string& state : filter.states) {
    if (state != "running" && state != "paused")
      return fail(Fault::Invalid, "a state is running or paused");
  }
  if (query.started_after.empty()) return filter;
  const auto time = egress::parse_time(query.started_after);
  if (!time) return fail(Fault::Invalid, "startedAfter is no time like 2030-01-02T03:04:05Z");
  filter.started_after = *time;
  return filter;
}

Result<contract::SandboxQuery> native_query_of(const ListQuery& query) {
  if (!contains(Strings{"", "asc", "desc"}, query.order))
    return fail(Fault::Invalid, "the order is asc or desc");
  if (query.limit < 1 || query.limit > max_page)
    return fail(Fault::Invalid, "the limit is from 1 to {}", max_page);
  contract::SandboxQuery native{.after = query.after, .newest_first = query.order != "asc"};
  // The SDKs escape each key and value, and then once more as a query.
  for (const std::string& pair : split(query.metadata, "&"))
    native.label.push_back(percent_decode(percent_decode(pair)));
  return native;
}

RawReply list_sandboxes(Call& call) {
  ListQuery query;
  CO_TRY(contract::read_query(call.request.target, query.fields()));
  CO_ASSIGN(const ListFilter filter, filter_of(query));
  CO_ASSIGN(contract::SandboxQuery native, native_query_of(query));
  native.limit = max_page + 1;
  JsonArray page;
  std::string last;
  bool has_more = false;
  do {
    CO_ASSIGN(const api::Listing listing, co_await api::list_for_caller(call, native));
    for (const Record& record : listing.records) {
      if (!filter.keeps(record)) continue;
      has_more = std::ssize(page) == query.limit;
      if (has_more) break;
      page.push_back(summary_of(record));
      last = api::place_after(record);
    }
    native.after = listing.next;
  } while (!has_more && !native.after.empty());
  http::Response response = api::json_response(page);
  if (has_more) response.headers.add("X-Next-Token", last);
  co_return response;
}

struct Interval {
  std::int64_t start = 0;  // in seconds
  std::int64_t end = INT64_MAX;

  contract::Fields fields() { return {FIELD(start), FIELD(end)}; }
};

RawReply list_metrics(Call& call) {
  Interval wanted;
  CO_TRY(contract::read_query(call.request.target, wanted.fields()));
  CO_ASSIGN(const auto entry, co_await call.entry());
  JsonArray metrics;
  const auto session = supervisor::session_of(*entry);
  if (!session) co_return api::json_response(metrics);
  const Size size = size_of(entry->record());
  for (const contract::Sample& sample : (*session)->samples) {
    const std::int64_t second = sample.time_ms / 1000;
    if (second < wanted.start || second > wanted.end) continue;
    metrics.push_back(JsonObject{
        {"timestamp", format_time(sample.time_ms)},
        {"timestampUnix", second},
        {"cpuCount", size.cpus},
        {"cpuUsedPct", static_cast<double>(sample.cpu_percent) / static_cast<double>(size.cpus)},
        {"memUsed", sample.memory_bytes},
        {"memTotal", size.memory}});
  }
  co_return api::json_response(metrics);
}

}  // namespace

Routes listing_routes() {
  return {{control_plane, "GET", "/v2/sandboxes", routes::list_sandboxes, list_sandboxes},
          {control_plane, "GET", "/sandboxes/{id}", routes::get_sandbox, describe_sandbox},
          {control_plane, "GET", "/sandboxes/{id}/metrics", routes::get_resources, list_metrics}};
}

}  // namespace paddock::e2b
