#include "operations/disk/census.h"

#include <algorithm>

#include "base/files.h"
#include "base/log.h"
#include "checkpoints/checkpoints.h"
#include "config/daemon_config.h"
#include "operations/disk/tally.h"
#include "plan/labels.h"
#include "sandbox/layers.h"
#include "store/retention.h"
#include "store/sandboxes.h"
#include "workspace/manifest.h"

namespace paddock::operations {
namespace {

using Weights = std::vector<double>;  // one for each of a census's sandboxes

// Versions of a long file share chunks.
double weigh_file(workspace::ContentStore& content, const workspace::Node& file,
                  std::set<std::string>& seen) {
  const auto size = static_cast<double>(file.size);
  const auto chunks = workspace::chunks_of(content, file);
  if (!chunks || chunks->size() < 2) return size;
  double unseen = 0;
  for (const std::string& chunk : *chunks) unseen += seen.insert(chunk).second ? 1 : 0;
  return size * unseen / static_cast<double>(chunks->size());
}

// The size of the files that the trees lead to and `seen` lacks. What cannot be read weighs
// nothing.
double weigh_unseen(workspace::ContentStore& content, Strings trees, std::set<std::string>& seen) {
  const auto lease = content.lease();
  double weight = 0;
  while (!trees.empty()) {
    const std::string tree = std::move(trees.back());
    trees.pop_back();
    if (tree.empty() || !seen.insert(tree).second) continue;
    const auto entries = workspace::read_folder(content, tree);
    if (!entries) continue;
    for (const workspace::Entry& entry : *entries) {
      if (entry.node.type == workspace::Node::Type::Folder) {
        trees.push_back(entry.node.hash);
      } else if (seen.insert(entry.node.hash).second) {
        weight += weigh_file(content, entry.node, seen);
      }
    }
  }
  return weight;
}

bool shows_no_change(const std::vector<store::Checkpoint>& all) {
  return all.size() > 1 && all.back().kind == "end" &&
         std::ranges::all_of(
             all, [&](const store::Checkpoint& each) { return each.tree == all.front().tree; });
}

class CensusTaker {
 public:
  // `content` is null if the owner has no store, or it cannot be opened.
  struct Place {
    const StateFolder& state;
    std::string owner;
    bool is_service;
    std::string content_folder;
    std::shared_ptr<workspace::ContentStore> content;
  };
  explicit CensusTaker(const Place& place) : place_(place), state_(place.state) {}

  Result<Census> take() {
    // A connection of its own, so that no turn waits for this.
    ASSIGN(const auto database, store::Database::open("file:" + percent_encode(state_.database())));
    TRY(list_sandboxes(*database));
    TRY(weigh_sandboxes(*database));
    for (const Census::Member& member : census_.sandboxes) claim_sandbox(member.record);
    claim_caches();
    claim("checkpoints", place_.content_folder);
    if (!place_.is_service) claim_the_rest();
    measure();
    share_out("checkpoints", place_.content_folder, checkpoint_weights_, true);
    share_out("history", state_.database(), history_bytes_, false);
    std::erase_if(census_.parts, [](const Census::Part& part) { return part.shown.bytes == 0; });
    return std::move(census_);
  }

 private:
  Status list_sandboxes(store::Database& database) {
    ASSIGN(auto records, store::list_sandboxes(database, place_.owner));
    for (store::SandboxRecord& record : records) {
      ASSIGN(const std::int64_t used_at, store::last_used(database, record.id));
      ASSIGN(const std::int64_t turns, store::count_turns(database, record.id));
      const std::int64_t latest = record.running ? now_ms() : used_at;
      names_[record.id] = record.name;
      settings_[record.id] = record.settings;
      census_.sandboxes.push_back({std::move(record), latest, turns});
    }
    std::ranges::sort(census_.sandboxes, std::greater(), &Census::Member::used_at);
    return done;
  }

  // Shared content counts for the sandbox that was used last. So when the oldest go first, each
  // frees what it is shown to have.
  Status weigh_sandboxes(store::Database& database) {
    std::set<std::string> seen;
    for (Census::Member& member : census_.sandboxes) {
      ASSIGN(const auto checkpoints, store::list_checkpoints(database, member.record.id));
      member.is_untouched = shows_no_change(checkpoints);
      double weight = 0;
      for (const store::Checkpoint& each : checkpoints)
        weight += place_.content ? weigh_unseen(*place_.content, each.trees(), seen) : 0;
      checkpoint_weights_.push_back(weight);
      ASSIGN(const std::int64_t bytes, store::history_bytes(database, member.record.id));
      history_bytes_.push_back(static_cast<double>(bytes));
    }
    return done;
  }

  Census::Part& claim(std::string kind, std::string path) {
    return census_.parts.emplace_back(
        Census::Part{.shown = {.kind = std::move(kind)}, .path = std::move(path)});
  }

  Census::Part& claim_for(const store::SandboxRecord& record, std::string kind, std::string path) {
    const store::Companion* server = record.companion();
    Census::Part& part = claim(std::move(kind), std::move(path));
    part.sandbox = server != nullptr && names_.contains(server->agent) ? server->agent : record.id;
    part.shown.sandbox = names_[part.sandbox];
    const store::Settings& settings = settings_[part.sandbox];
    part.shown.profile = contract::unless_empty(settings.profile_name);
    part.shown.trigger = contract::unless_empty(settings.trigger);
    part.shown.requester = contract::unless_empty(settings.requester);
    return part;
  }

  void claim_sandbox(const store::SandboxRecord& record) {
    const std::string folder = state_.sandbox(record.id);
    const std::string layers = layers_folder(state_, record.id);
    claim_for(record, "home", folder);
    claim_for(record, "copy", folder + "/workspace");
    if (exists(layers)) {
      claim_for(record, "home", layers);
      claim_for(record, "copy", layers + "/workspace");
    }
    claim_for(record, "stores", folder + "/stores");
  }

  void claim_labelled(std::string kind, std::string path, const plan::Label& label) {
    Census::Part& part = claim(std::move(kind), std::move(path));
    // A service's caches serve all of a caller's projects.
    if (!label.project.empty() && !place_.is_service) part.shown.project = label.project;
    part.used_at = label.used_at;
  }

  void claim_caches() {
    for (const std::string& name : list_folder(state_.caches())) {
      const std::string folder = join_path(state_.caches(), name);
      const plan::Label label = plan::read_label(state_, folder);
      if (!place_.is_service || label.owner == place_.owner) claim_labelled("cache", folder, label);
    }
  }

  void claim_the_rest() {
    const std::string projects = parent_of(state_.project("/any"));
    for (const std::string& name : list_folder(projects)) {
      const std::string folder = join_path(projects, name);
      const plan::Label label = plan::read_label(state_, folder);
      claim_labelled("stores", folder + "/stores", label);
      claim_labelled("memory", folder + "/memory", label);
    }
    const std::string snapshots = state_.path() + "/snapshots";
    for (const std::string& name : list_folder(snapshots))
      claim("snapshot", join_path(snapshots, name)).shown.snapshot = name;
    for (const char* ending : {"", "-wal", "-shm", "-reserve"})
      claim("database", state_.database() + ending);
    claim("other", state_.path());
  }

  void measure() {
    std::set<std::string> roots;
    for (const Census::Part& part : census_.parts) roots.insert(part.path);
    Tally tally = Tally::of(roots);
    for (Census::Part& part : census_.parts) {
      const Tally::Tree& tree = tally.trees[part.path];
      part.shown.bytes = tree.bytes;
      if (part.used_at == 0) part.used_at = tree.changed_at;
    }
    census_.linked_bytes = tally.linked_bytes;
  }

  // Moves bytes to the sandboxes from the parts whose paths begin with `path`: all of them in
  // proportion to the weights, or else as many as each weight says.
  void share_out(const std::string& kind, const std::string& path, const Weights& weights,
                 bool wholly) {
    double whole = 0;
    double sum = 0;
    for (const Census::Part& part : census_.parts)
      whole += part.path.starts_with(path) ? static_cast<double>(part.shown.bytes) : 0;
    for (const double weight : weights) sum += weight;
    if (sum == 0) return;
    // A service's database is no part of a caller's census.
    const bool is_scaled = wholly || (whole > 0 && sum > whole);
    std::int64_t moved = 0;
    for (size_t i = 0; i < weights.size(); ++i) {
      const auto bytes = static_cast<std::int64_t>(weights[i] * (is_scaled ? whole / sum : 1));
      claim_for(census_.sandboxes[i].record, kind, "").shown.bytes = bytes;
      moved += bytes;
    }
    for (Census::Part& part : census_.parts) {
      const std::int64_t taken =
          part.path.starts_with(path) ? std::min(moved, part.shown.bytes) : 0;
      part.shown.bytes -= taken;
      moved -= taken;
    }
  }

  const Place& place_;
  const StateFolder& state_;
  Census census_;
  StringMap names_;                                  // by id
  std::map<std::string, store::Settings> settings_;  // likewise
  Weights checkpoint_weights_;
  Weights history_bytes_;
};

}  // namespace

std::int64_t Census::bytes() const {
  std::int64_t sum = 0;
  for (const Part& part : parts) sum += part.shown.bytes;
  return sum;
}

Task<Result<Census>> take_census(const Facilities& facilities, std::string owner) {
  CensusTaker::Place place{facilities.state, owner, facilities.config.is_service(),
                           facilities.checkpoints.stores().folder_of(owner), nullptr};
  if (exists(place.content_folder)) {
    const auto content = co_await facilities.checkpoints.content_of(owner);
    if (content) place.content = *content;
  }
  const auto work = [&] { return CensusTaker(place).take(); };
  co_return co_await facilities.workers.run(work);
}

}  // namespace paddock::operations
