#include "supervisor/snapshots.h"

#include <algorithm>

#include "base/crypto.h"
#include "base/files.h"
#include "base/process.h"
#include "policy/daemon_config.h"
#include "supervisor/snapshot_build.h"

namespace paddock::supervisor {
namespace {

Json read_json(const std::string& file) {
  const auto text = read_file(file, 4 * mib);
  auto json = parse_json(text ? *text : "");
  return json ? std::move(*json) : Json();
}

Json time_or_null(const Json& state, std::string_view key) {
  return member(state, key).is_int64() ? Json(format_time(number_of(state, key))) : Json();
}

Status copy_folder(const std::string& from, const std::string& to) {
  if (list_folder(from).empty()) return done;
  TRY(make_private_folders(to));
  const auto copied = output_of({"cp", "-aT", "--reflink=auto", "--", from, to}, {});
  if (!copied) return copied.error().within("cannot copy the snapshot's files");
  return done;
}

}  // namespace

Base Base::read(const std::string& folder) {
  const Json file = JsonObject{{"all", read_json(folder + "/environment.json")}};
  return {folder, exists(folder + "/root") ? folder + "/root" : "", string_map_of(file, "all"),
          !list_folder(folder + "/workspace").empty()};
}

std::string Snapshots::folder_of(const std::string& name) const {
  return fmt::format("{}/snapshots/{}", services_->state.path(), name);
}

void Snapshots::load(const std::string& name) {
  Entry& entry = entries_[name];
  const Json state = read_json(folder_of(name) + "/state.json");
  if (state.is_object()) entry.state = state.get_object();
  for (const std::string& build : list_folder(folder_of(name))) {
    const std::string folder = join_path(folder_of(name), build);
    if (!is_folder(folder)) continue;
    const auto base = std::make_shared<const Base>(Base::read(folder));
    (build == text_of(state, "current") ? entry.current : stale_.emplace_back()) = base;
  }
}

Task<> Snapshots::start(const Services& services, Lifecycle& lifecycle) {
  services_ = &services;
  lifecycle_ = &lifecycle;
  for (const std::string& name : list_folder(folder_of(""))) load(name);
  // Nobody is waiting for a build that an earlier daemon began.
  if (!stale_.empty()) {
    const std::string owner = builder_of(services.config);
    auto records = co_await services.store.call(store::list_sandboxes, owner);
    std::vector<EntryPtr> entries;
    if (records) entries = lifecycle.registry.entries_for(std::move(*records));
    for (const EntryPtr& entry : entries) {
      if (entry->record().build() != nullptr)
        ignore(co_await lifecycle.supervisor.remove(entry, true));
    }
  }
  services.loop.spawn(keep_up());
}

bool Snapshots::is_busy() const {
  return std::ranges::any_of(entries_, [](const auto& entry) { return entry.second.building; });
}

Result<BasePtr> Snapshots::base_of(const policy::Profile& profile) const {
  const std::string& name = profile.files.snapshot;
  if (name.empty()) return BasePtr();
  const auto found = entries_.find(name);
  if (found != entries_.end() && found->second.current) return found->second.current;
  if (found != entries_.end() && found->second.building)
    return fail(Fault::Conflict,
                "the snapshot {} is being built for the first time; try again soon", name);
  return fail(Fault::Conflict, "the snapshot {0} has no build; run `paddock snapshot build {0}`",
              name);
}

Task<Result<BasePtr>> Snapshots::seed(Sandbox sandbox) {
  CO_ASSIGN(const BasePtr base, base_of(sandbox.profile));
  if (!base) co_return base;
  const std::string folder = services_->state.sandbox(sandbox.id);
  const auto copy = [&]() -> Status {
    TRY(copy_folder(base->folder + "/home", folder + "/home"));
    return copy_folder(base->folder + "/workspace", folder + "/workspace");
  };
  CO_TRY(co_await services_->workers.run(copy));
  co_return base;
}

// A personal daemon builds by itself only what has a schedule.
bool Snapshots::is_due(const std::string& name) const {
  const policy::Snapshot& snapshot = services_->config.snapshots.at(name);
  if (!snapshot.every && !services_->config.is_service()) return false;
  const auto found = entries_.find(name);
  if (found == entries_.end()) return true;
  const Json state = found->second.state;
  const Duration age(now_ms() - number_of(state, "tried_at"));
  const Duration every =
      snapshot.every.value_or(member(state, "error").is_null() ? forever : 10min);
  return !found->second.building &&
         (text_of(state, "definition") != snapshot.fingerprint() || age >= every);
}

Task<Status> Snapshots::commit(const std::string& name, JsonObject state, BasePtr current) {
  state["current"] = current ? name_of(current->folder) : "";
  const std::string folder = folder_of(name);
  const auto write = [&]() -> Status {
    TRY(make_private_folders(folder));
    return replace_file(folder + "/state.json", to_text(state));
  };
  CO_TRY(co_await services_->workers.run(write));
  Entry& entry = entries_[name];
  entry.state = std::move(state);
  if (entry.current && entry.current != current) stale_.push_back(entry.current);
  entry.current = std::move(current);
  co_return done;
}

// The caller has marked the entry as building.
Task<> Snapshots::rebuild(std::string name) {
  Entry& entry = entries_[name];
  const auto defined = services_->config.snapshots.find(name);
  const Cleanup finish([&] {
    entry.building = false;
    built_.notify();
  });
  if (defined == services_->config.snapshots.end()) co_return;
  const policy::Snapshot snapshot = defined->second;
  const std::string folder = join_path(folder_of(name), hex(random_bytes(6)));
  std::string output;
  Status built = co_await build_snapshot(*services_, *lifecycle_, name, snapshot, folder, output);
  const auto base = std::make_shared<const Base>(Base::read(folder));
  JsonObject state = entry.state;
  state["definition"] = snapshot.fingerprint();
  state["tried_at"] = now_ms();
  state["output"] = output;
  if (built) {
    JsonObject fresh = state;
    fresh["built_at"] = now_ms();
    fresh["error"] = nullptr;
    built = co_await commit(name, fresh, base);
    if (built) co_return;
  }
  log_line(built.error().within("cannot build the snapshot " + name).message);
  state["error"] = built.error().message;
  entry.state = state;
  stale_.push_back(base);
  ignore(co_await commit(name, state, entry.current));
}

Task<Status> Snapshots::build(std::string name) {
  if (!services_->config.snapshots.contains(name))
    co_return fail(Fault::NotFound, "the daemon's configuration has no [snapshots.{}]",
                   printable(shorten(name, 60)));
  Entry& entry = entries_[name];
  if (!std::exchange(entry.building, true)) services_->loop.spawn(rebuild(name));
  while (entry.building) co_await built_.wait();
  co_return done;
}

Task<Status> Snapshots::remove(std::string name) {
  const auto found = entries_.find(name);
  if (found == entries_.end() || !found->second.current)
    co_return fail(Fault::NotFound, "no snapshot called \"{}\" has a build",
                   printable(shorten(name, 60)));
  Entry& entry = found->second;
  if (std::exchange(entry.building, true))
    co_return fail(Fault::Conflict, "{} is being built", name);
  const JsonObject nothing;
  const BasePtr none;
  const Status removed = co_await commit(name, nothing, none);
  entry.building = false;
  built_.notify();
  co_await collect();
  co_return removed;
}

std::set<std::string> Snapshots::names() const {
  std::set<std::string> found;
  for (const auto& [name, snapshot] : services_->config.snapshots) found.insert(name);
  for (const auto& [name, entry] : entries_) {
    if (entry.current) found.insert(name);
  }
  return found;
}

JsonObject Snapshots::view(const std::string& name) const {
  const auto found = entries_.find(name);
  const Entry entry = found != entries_.end() ? found->second : Entry();
  const Json state = entry.state;
  return {{"name", name},
          {"configured", services_->config.snapshots.contains(name)},
          {"build", entry.current ? Json(name_of(entry.current->folder)) : Json()},
          {"built_at", time_or_null(state, "built_at")},
          {"building", entry.building},
          {"tried_at", time_or_null(state, "tried_at")},
          {"error", member(state, "error")},
          {"output", text_of(state, "output")}};
}

// A start holds its base until its jail is on record, and gets no stale one. So a build that nobody
// holds before the running jails are listed, and that none of them sees, is free for good.
Task<> Snapshots::collect() {
  std::vector<BasePtr> unheld;
  for (BasePtr& base : std::exchange(stale_, {}))
    (base.use_count() == 1 ? unheld : stale_).push_back(std::move(base));
  if (unheld.empty()) co_return;
  const auto running = co_await services_->store.call(store::list_running_sandboxes);
  for (const BasePtr& base : unheld) {
    const auto sees_it = [&](const auto& record) { return record.jail.snapshot == base->folder; };
    if (!running || std::ranges::any_of(*running, sees_it)) {
      stale_.push_back(base);
      continue;
    }
    const Status deleted = co_await delete_build(*services_, base->folder);
    if (!deleted) log_line(deleted.error().within("cannot delete " + base->folder).message);
  }
}

Task<> Snapshots::keep_up() {
  for (;;) {
    for (const auto& [name, snapshot] : services_->config.snapshots) {
      if (!is_due(name)) continue;
      entries_[name].building = true;
      services_->loop.spawn(rebuild(name));
    }
    co_await collect();
    co_await sleep_for(1s);
  }
}

}  // namespace paddock::supervisor
