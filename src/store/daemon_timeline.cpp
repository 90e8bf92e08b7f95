#include "store/daemon_timeline.h"

#include "base/log.h"

namespace paddock::store {
namespace {

// This bounds memory. Past it each event is written.
constexpr size_t max_counted = 4096;

// Returns whether the payload is one that is being counted.
bool count_repeat(std::map<std::string, std::int64_t>& repeats, const std::string& payload) {
  const auto found = repeats.find(payload);
  if (found != repeats.end()) ++found->second;
  return found != repeats.end();
}

}  // namespace

Task<> DaemonTimeline::write(std::string_view kind, std::string payload) {
  const Status stored = co_await store_.append(daemon_timeline, std::string(kind), payload);
  if (!stored)
    log_line(fmt::format("cannot record {} {}: {}", kind, payload, stored.error().message));
}

Task<> DaemonTimeline::record(events::Entry event) {
  co_await write(event.kind, to_text(event.payload));
}

Task<> DaemonTimeline::record_or_count(events::Entry event) {
  std::string payload = to_text(event.payload);
  auto& repeats = counts_of(event.kind).repeats;
  if (count_repeat(repeats, payload)) co_return;
  if (repeats.size() < max_counted) repeats[payload] = 0;
  co_await write(event.kind, std::move(payload));
}

void DaemonTimeline::record_within_bounds(events::Entry event) {
  ++attempts_[event.kind];
  std::string payload = to_text(event.payload);
  Counts& counts = counts_of(event.kind);
  if (count_repeat(counts.repeats, payload)) return;
  if (counts.repeats.size() >= max_of_strangers) {
    ++counts.others;
    return;
  }
  counts.repeats[payload] = 0;
  loop_.spawn(write(event.kind, std::move(payload)));
}

Task<> DaemonTimeline::write_counts() {
  const auto ended = std::exchange(counts_, {});
  for (const auto& [kind, counts] : ended) {
    for (const auto& [payload, repeats] : counts.repeats) {
      if (repeats == 0) continue;
      auto event = parse_json(payload);
      JsonObject counted = event ? event->as_object() : JsonObject();
      counted["repeats"] = repeats;
      co_await write(kind, to_text(counted));
    }
    const JsonObject rest{{"others", counts.others}};
    if (counts.others > 0) co_await write(kind, to_text(rest));
  }
}

std::int64_t DaemonTimeline::attempts(std::string_view kind) const {
  const auto found = attempts_.find(kind);
  return found != attempts_.end() ? found->second : 0;
}

DaemonTimeline::Counts& DaemonTimeline::counts_of(std::string_view kind) {
  if (!std::exchange(is_timed_, true)) loop_.spawn(write_counts_later());
  return counts_[kind];
}

Task<> DaemonTimeline::write_counts_later() {
  co_await sleep_for(period);
  is_timed_ = false;
  co_await write_counts();
}

}  // namespace paddock::store
