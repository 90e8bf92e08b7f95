#include "supervisor/pool.h"

#include <algorithm>
#include <cstdio>

#include "base/files.h"
#include "base/log.h"
#include "config/daemon_config.h"
#include "plan/plan.h"
#include "plan/secrets.h"
#include "profiles/loader.h"
#include "supervisor/disk_quotas.h"

namespace paddock::supervisor {
namespace {

using Clock = std::chrono::steady_clock;

constexpr Duration longest_wait_for_a_start = 5min;

}  // namespace

// While this exists, the sandbox folder of that id belongs to nobody.
std::string Pool::marker_of(const std::string& id) const {
  return fmt::format("{}/pool/{}", facilities_.state.path(), id);
}

Result<Pool::Kind> Pool::kind_of(const std::string& owner, const std::string& profile) const {
  ASSIGN(const auto layers, facilities_.config.granted(owner, profile));
  ASSIGN(const policy::Profile combined, policy::combine(layers));
  ASSIGN(BasePtr base, facilities_.bases.base_of(combined));
  return Kind{profile, combined.files.cache.empty() ? "" : owner, profiles::layers_to_json(layers),
              std::move(base)};
}

std::vector<Pool::Kind> Pool::wanted() const {
  std::vector<Kind> kinds;
  for (const auto& [profile, size] : facilities_.config.pool) {
    for (const auto& [owner, caller] : facilities_.config.callers) {
      const auto kind = kind_of(owner, profile);
      if (!kind) continue;
      kinds.insert(kinds.end(), size, *kind);
      if (kind->owner.empty()) break;
    }
  }
  return kinds;
}

size_t Pool::ready(const std::string& owner, const std::string& profile) const {
  const auto kind = kind_of(owner, profile);
  return kind ? std::ranges::count(spares_, *kind, &Spare::kind) : 0;
}

bool Pool::take(Record& record, const std::string& markers) {
  if (spares_.empty()) return false;
  const auto kind = kind_of(record.owner, record.settings.profile_name);
  const auto found = kind ? std::ranges::find(spares_, *kind, &Spare::kind) : spares_.end();
  if (found == spares_.end()) return false;
  const std::string& id = found->record.id;
  if (rename(marker_of(id).c_str(), join_path(markers, id).c_str()) != 0) return false;
  record.id = found->record.id;
  record.seed = found->record.seed;
  found->taken_at = Clock::now();
  found->kind = {};
  taken_[record.id] = std::move(*found);
  spares_.erase(found);
  used_.notify();
  return true;
}

Task<std::unique_ptr<jail::Connection>> Pool::jail_for(std::string id, const jail::Spec& spec) {
  auto taken = taken_.extract(id);
  if (!taken) co_return nullptr;
  Spare& spare = taken.mapped();
  if (spare.spec == to_text(jail::encode(spec))) {
    spare.jail->send({{"type", "ping"}, {"question", 0}});
    const auto answer = co_await spare.jail->next(1s);
    if (answer) co_return std::move(spare.jail);
  }
  co_await spare.jail->destroy();
  co_return nullptr;
}

Task<> Pool::drop(std::string id) {
  if (auto taken = taken_.extract(id)) co_await taken.mapped().jail->destroy();
}

Task<Status> Pool::make(Spare& spare) {
  const Kind& kind = spare.kind;
  Sandbox sandbox;
  const auto begin = [&]() -> Status {
    ASSIGN(sandbox,
           draft_sandbox(kind.owner,
                         {"spare", "/", kind.layers.get_array(), {.profile_name = kind.profile}}));
    spare.record = sandbox;
    sandbox.settings.pooled = true;
    TRY(make_private_folders(marker_of("")));
    return replace_file(marker_of(spare.record.id), "");
  };
  CO_TRY(co_await facilities_.workers.run(begin));
  CO_ASSIGN(spare.kind.base, co_await facilities_.bases.seed(sandbox));
  const auto prepare = [&]() -> Result<plan::Plan> {
    ASSIGN(const egress::Vault vault,
           plan::open_vault(facilities_.loop, facilities_.workers, sandbox, {}, {}));
    return plan::plan_jail(facilities_.state, facilities_.authority, sandbox, vault,
                           {.arguments = {"true"}}, kind.base.get());
  };
  CO_ASSIGN(plan::Plan plan, co_await facilities_.workers.run(prepare));
  bound_files(facilities_.config, kind.owner, plan.spec);
  spare.spec = to_text(jail::encode(plan.spec));
  const std::string socket = facilities_.state.init_socket(spare.record.id);
  CO_ASSIGN(spare.jail, co_await facilities_.launcher.launch(plan.spec, socket));
  co_return done;
}

Task<> Pool::discard(Spare spare) {
  if (spare.jail) co_await spare.jail->destroy();
  const std::string& id = spare.record.id;
  if (id.empty()) co_return;
  const Status removed = co_await facilities_.bases.layers.remove_files(id);
  const auto remove = [&] { return remove_tree(marker_of(id)); };
  if (removed) ignore(co_await facilities_.workers.run(remove));
}

Task<Status> Pool::adjust() {
  std::vector<Kind> missing = wanted();
  std::list<Spare> unwanted;
  for (auto next = spares_.begin(); next != spares_.end();) {
    const auto spare = next++;
    const auto place = std::ranges::find(missing, spare->kind);
    if (place == missing.end()) unwanted.splice(unwanted.end(), spares_, spare);
    if (place != missing.end()) missing.erase(place);
  }
  for (Spare& spare : unwanted) co_await discard(std::move(spare));
  Strings abandoned;
  for (const auto& [id, spare] : taken_) {
    if (Clock::now() - spare.taken_at > longest_wait_for_a_start) abandoned.push_back(id);
  }
  for (const std::string& id : abandoned) co_await drop(id);

  Status outcome = done;
  std::string failing;
  for (const Kind& kind : missing) {
    if (kind.profile == failing) continue;
    Spare spare{kind};
    const Status made = co_await make(spare);
    if (made) {
      spares_.push_back(std::move(spare));
      continue;
    }
    failing = kind.profile;
    outcome = made.error().within("cannot fill the pool of " + failing);
    co_await discard(std::move(spare));
  }
  co_return outcome;
}

Task<> Pool::keep_full() {
  for (const std::string& id : list_folder(marker_of(""))) {
    Spare left;
    left.record.id = id;
    co_await discard(std::move(left));
  }
  for (Duration pause = 1s;;) {
    const Status adjusted = co_await adjust();
    if (!adjusted) log_line(adjusted.error().message);
    pause = adjusted ? 1s : std::min<Duration>(pause * 2, 1min);
    // The start that has just taken one goes first.
    const bool was_used = co_await used_.wait(pause);
    if (was_used) co_await sleep_for(100ms);
  }
}

void Pool::start() {
  if (facilities_.config.is_service()) facilities_.loop.spawn(keep_full());
}

}  // namespace paddock::supervisor
