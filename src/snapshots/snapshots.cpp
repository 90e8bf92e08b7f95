#include "snapshots/snapshots.h"

#include <algorithm>

#include "base/crypto.h"
#include "base/files.h"
#include "config/daemon_config.h"
#include "snapshots/snapshot_build.h"

namespace paddock::snapshots {
namespace {

Json read_json(const std::string& file) {
  const auto text = read_file(file, 4 * mib);
  auto json = parse_json(text ? *text : "");
  return json ? std::move(*json) : Json();
}

std::optional<std::string> time_in(const Json& state, std::string_view key) {
  if (!member(state, key).is_int64()) return std::nullopt;
  return format_time(number_of(state, key));
}

}  // namespace

std::string Snapshots::folder_of(const std::string& name) const {
  return fmt::format("{}/snapshots/{}", facilities_.state.path(), name);
}

JsonObject Snapshots::state_of(const std::string& name) const {
  const auto found = states_.find(name);
  return found != states_.end() ? found->second : JsonObject();
}

void Snapshots::load(const std::string& name) {
  Bases::Slot& slot = slots_[name];
  const Json state = read_json(folder_of(name) + "/state.json");
  if (state.is_object()) states_[name] = state.get_object();
  for (const std::string& build : list_folder(folder_of(name))) {
    const std::string folder = join_path(folder_of(name), build);
    if (!is_folder(folder)) continue;
    const auto base = std::make_shared<const Base>(Base::read(folder));
    (build == text_of(state, "current") ? slot.current : stale_.emplace_back()) = base;
  }
}

Task<> Snapshots::start() {
  for (const std::string& name : list_folder(folder_of(""))) load(name);
  // Nobody is waiting for a build that an earlier daemon began.
  if (!stale_.empty()) {
    const std::string owner = builder_of(facilities_.config);
    auto records = co_await facilities_.store.call(store::list_sandboxes, owner);
    std::vector<supervisor::EntryPtr> entries;
    if (records) entries = lifecycle_.registry.entries_for(std::move(*records));
    for (const supervisor::EntryPtr& entry : entries) {
      if (entry->record().build() != nullptr)
        ignore(co_await lifecycle_.supervisor.remove(entry, true));
    }
  }
  facilities_.loop.spawn(keep_up());
}

bool Snapshots::is_busy() const {
  return std::ranges::any_of(slots_, [](const auto& entry) { return entry.second.building; });
}

// A personal daemon builds by itself only what has a schedule.
bool Snapshots::is_due(const std::string& name) const {
  const config::Snapshot& snapshot = facilities_.config.snapshots.at(name);
  if (!snapshot.every && !facilities_.config.is_service()) return false;
  const auto found = slots_.find(name);
  if (found == slots_.end()) return true;
  const Json state = state_of(name);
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
  CO_TRY(co_await facilities_.workers.run(write));
  Bases::Slot& slot = slots_[name];
  states_[name] = std::move(state);
  if (slot.current && slot.current != current) stale_.push_back(slot.current);
  slot.current = std::move(current);
  co_return done;
}

// The caller has marked the slot as building.
Task<> Snapshots::rebuild(std::string name) {
  Bases::Slot& slot = slots_[name];
  const auto defined = facilities_.config.snapshots.find(name);
  const Cleanup finish([&] {
    slot.building = false;
    built_.notify();
  });
  if (defined == facilities_.config.snapshots.end()) co_return;
  const config::Snapshot snapshot = defined->second;
  const std::string folder = join_path(folder_of(name), hex(random_bytes(6)));
  std::string output;
  Status built = co_await build_snapshot(facilities_, lifecycle_, name, snapshot, folder, output);
  const auto base = std::make_shared<const Base>(Base::read(folder));
  JsonObject state = states_[name];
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
  states_[name] = state;
  stale_.push_back(base);
  ignore(co_await commit(name, state, slot.current));
}

Task<Status> Snapshots::build(std::string name) {
  if (!facilities_.config.snapshots.contains(name))
    co_return fail(Fault::NotFound, "the daemon's configuration has no [snapshots.{}]",
                   printable(shorten(name, 60)));
  Bases::Slot& slot = slots_[name];
  if (!std::exchange(slot.building, true)) facilities_.loop.spawn(rebuild(name));
  while (slot.building) co_await built_.wait();
  co_return done;
}

Task<Status> Snapshots::remove(std::string name) {
  const auto found = slots_.find(name);
  if (found == slots_.end() || !found->second.current)
    co_return fail(Fault::NotFound, "no snapshot called \"{}\" has a build",
                   printable(shorten(name, 60)));
  Bases::Slot& slot = found->second;
  if (std::exchange(slot.building, true))
    co_return fail(Fault::Conflict, "{} is being built", name);
  const JsonObject nothing;
  const BasePtr none;
  const Status removed = co_await commit(name, nothing, none);
  slot.building = false;
  built_.notify();
  co_await collect();
  co_return removed;
}

std::set<std::string> Snapshots::names() const {
  std::set<std::string> found;
  for (const auto& [name, snapshot] : facilities_.config.snapshots) found.insert(name);
  for (const auto& [name, slot] : slots_) {
    if (slot.current) found.insert(name);
  }
  return found;
}

contract::Snapshot Snapshots::view(const std::string& name) const {
  const auto found = slots_.find(name);
  const Bases::Slot slot = found != slots_.end() ? found->second : Bases::Slot();
  const Json state = state_of(name);
  return {.name = name,
          .configured = facilities_.config.snapshots.contains(name),
          .build = contract::unless_empty(slot.current ? name_of(slot.current->folder) : ""),
          .built_at = time_in(state, "built_at"),
          .building = slot.building,
          .tried_at = time_in(state, "tried_at"),
          .error = contract::unless_empty(text_of(state, "error")),
          .output = text_of(state, "output")};
}

// A start holds its base until its jail is on record, and gets no stale one. So a build that nobody
// holds before the running jails are listed, and that none of them sees, is free for good.
Task<> Snapshots::collect() {
  std::vector<BasePtr> unheld;
  const Layers& layers = facilities_.bases.layers;
  for (BasePtr& base : std::exchange(stale_, {})) {
    const bool is_needed = base->system.empty() && layers.lie_on(base->folder);
    (base.use_count() == 1 && !is_needed ? unheld : stale_).push_back(std::move(base));
  }
  if (unheld.empty()) co_return;
  const auto running = co_await facilities_.store.call(store::list_running_sandboxes);
  for (const BasePtr& base : unheld) {
    const auto sees_it = [&](const auto& record) { return record.jail.snapshot == base->folder; };
    if (!running || std::ranges::any_of(*running, sees_it)) {
      stale_.push_back(base);
      continue;
    }
    // Layers need its home folder and workspace, but not its system.
    const bool is_beneath = layers.lie_on(base->folder);
    const std::string unused = is_beneath ? base->system : base->folder;
    if (is_beneath) stale_.push_back(std::make_shared<const Base>(Base{base->folder}));
    if (unused.empty()) continue;
    const Status deleted = co_await delete_build(facilities_, unused);
    if (!deleted) log_line(deleted.error().within("cannot delete " + unused).message);
  }
}

Task<> Snapshots::keep_up() {
  for (;;) {
    for (const auto& [name, snapshot] : facilities_.config.snapshots) {
      if (!is_due(name)) continue;
      slots_[name].building = true;
      facilities_.loop.spawn(rebuild(name));
    }
    co_await collect();
    co_await sleep_for(1s);
  }
}

}  // namespace paddock::snapshots
