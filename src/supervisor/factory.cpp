#include "supervisor/factory.h"

#include "base/backup_lock.h"
#include "base/files.h"
#include "base/log.h"
#include "supervisor/grants.h"

namespace paddock::supervisor {
namespace {

// Companions and builds have no snapshot's files, even if their profile names one.
bool is_seeded(const Sandbox& sandbox) {
  return !sandbox.is_companion() && !sandbox.is_build() && !sandbox.profile.files.snapshot.empty();
}

}  // namespace

// While this exists, the sandbox folder of that id is garbage unless the sandbox is stored.
std::string Factory::marker_of(const std::string& id) const {
  return join_path(facilities_.state.transfers(), id);
}

Task<> Factory::clear_unfinished() {
  ignore(make_private_folders(facilities_.state.transfers()));
  for (const std::string& id : list_folder(facilities_.state.transfers()))
    co_await clear_after_backup(id);
}

Task<Status> Factory::mark(std::string id) {
  const auto make = [&] { return make_private_folders(marker_of(id)); };
  co_return co_await facilities_.workers.run(make);
}

Task<> Factory::clear_after_backup(std::string id) {
  const Fd no_backup = co_await lock_for_deleting(facilities_.state);
  const Status cleared = co_await clear_marker(id);
  if (!cleared) log_line(cleared.error().message);
}

Task<Status> Factory::clear_marker(std::string id) {
  const auto stored = co_await facilities_.store.call(store::load_sandbox, id);
  if (!stored && stored.error().kind != Fault::NotFound) co_return stored.error();
  if (!stored) CO_TRY(co_await facilities_.bases.layers.remove_files(id));
  const auto remove = [&] { return remove_tree(marker_of(id)); };
  co_return co_await facilities_.workers.run(remove);
}

Task<Result<Sandbox>> Factory::draft(std::string owner, CreateRequest request) {
  CO_TRY(grant_profile(facilities_.config, owner, request));
  const auto make = [&] { return draft_sandbox(owner, std::move(request)); };
  co_return co_await facilities_.workers.run(make);
}

Task<Result<EntryPtr>> Factory::create_for(std::string owner, CreateRequest request) {
  CO_ASSIGN(Sandbox sandbox, co_await draft(std::move(owner), std::move(request)));
  co_return co_await create(std::move(sandbox));
}

Task<Result<EntryPtr>> Factory::create(Sandbox sandbox, Heritage* heritage) {
  Cleanup turn;
  if (heritage != nullptr) turn = co_await quotas_.take_turn(sandbox.owner);
  const Status made = co_await build_and_commit(sandbox, heritage);
  if (!made) co_await pool_.drop(sandbox.id);
  const bool has_marker = heritage != nullptr || sandbox.settings.pooled || is_seeded(sandbox);
  if (has_marker) ignore(co_await clear_marker(sandbox.id));
  if (!made) co_return made.error();
  if (sandbox.profile.limits.ttl) ttl_news_.ring();
  // After that wait, the row may be ahead of the draft.
  if (has_marker) co_return co_await registry_.load(sandbox.id);
  co_return registry_.entry_for(std::move(sandbox));
}

Task<Status> Factory::build_and_commit(Sandbox& sandbox, Heritage* heritage) {
  CO_TRY(co_await quotas_.check(sandbox.owner));
  CO_TRY(co_await furnish(sandbox, heritage));
  if (heritage != nullptr || is_seeded(sandbox)) CO_TRY(co_await quotas_.check_new(sandbox));
  const store::MaybeNumber quota = max_sandboxes(facilities_.config, sandbox);
  if (heritage != nullptr) co_return co_await heritage->commit(sandbox, quota);
  co_return co_await facilities_.store.call(store::create_sandbox, sandbox, quota);
}

// Gives a sandbox its files: those of a spare jail, or else its snapshot's and what it inherits.
Task<Status> Factory::furnish(Sandbox& sandbox, Heritage* heritage) {
  BasePtr base;
  if (is_seeded(sandbox)) {
    CO_ASSIGN(base, facilities_.bases.base_of(sandbox.profile));
  }
  const bool is_plain = heritage == nullptr && std::holds_alternative<store::Agent>(sandbox.role);
  sandbox.settings.pooled = is_plain && pool_.take(sandbox, facilities_.state.transfers());
  if (!sandbox.settings.pooled && (base || heritage != nullptr)) {
    const std::string marker = marker_of(sandbox.id);
    CO_TRY(co_await mark(sandbox.id));
    CO_ASSIGN(base, co_await facilities_.bases.seed(sandbox));
    if (heritage != nullptr) co_return co_await heritage->bring(sandbox, marker);
  }
  sandbox.settings.filled = sandbox.settings.filled || (base && base->has_workspace);
  sandbox.settings.copy = sandbox.settings.copy || sandbox.settings.filled;
  sandbox.settings.unfilled =
      sandbox.settings.unfilled && sandbox.is_copy() && !sandbox.settings.filled;
  co_return done;
}

}  // namespace paddock::supervisor
