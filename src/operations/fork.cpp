#include "operations/fork.h"

#include <map>

#include "checkpoints/checkpoints.h"
#include "store/fork.h"
#include "store/missed_checkpoints.h"
#include "supervisor/grants.h"

namespace paddock::operations {
namespace {

// A fork never opens the project, which may be gone by now.
Result<Sandbox> draft_like(const Sandbox& source, const std::string& name, const Rerun* rerun) {
  CreateRequest request{name, "/", source.layers, source.settings};
  request.settings.copy = request.settings.broad = true;
  if (rerun != nullptr) request.role = rerun->replay;
  ASSIGN(Sandbox fork, draft_sandbox(source.owner, std::move(request)));
  fork.project = source.project;
  fork.settings = source.settings;
  fork.settings.copy = true;
  fork.settings.remove_on_exit = false;
  fork.settings.trigger = fork.settings.requester = "";
  fork.jail = {.arguments = source.jail.arguments,
               .folder = source.jail.folder,
               .forgotten_program = source.jail.forgotten_program};
  if (rerun != nullptr) fork.jail = rerun->facts;
  return fork;
}

// A stopped sandbox in direct mode shares its files with the user, so its "now" is as it left them.
Task<Result<store::Checkpoint>> checkpoint_for(const Facilities& facilities, Sandbox source,
                                               std::string point) {
  if (point.empty() && (source.running || source.is_copy())) {
    const std::string kind = "manual";
    co_return co_await facilities.checkpoints.take(source, kind);
  }
  if (point.empty()) point = "end";
  co_return co_await facilities.store.call(store::require_checkpoint, source.id, point);
}

Task<Result<Strings>> files_left_out(const Facilities& facilities, std::string owner,
                                     workspace::Hash ledger) {
  CO_ASSIGN(const auto content, co_await facilities.checkpoints.content_of(owner));
  const auto list = [&]() -> Result<Strings> {
    const workspace::ContentStore::Lease lease = content->lease();
    std::multimap<std::int64_t, std::string, std::greater<>> by_size;
    const auto note = [&](const std::string& path, const workspace::Noted& noted) {
      if (noted.is_left_out() && !noted.is_folder()) by_size.emplace(noted.size, path);
    };
    TRY(workspace::LedgerReader(*content).for_each(ledger, note));
    Strings paths;
    paths.reserve(by_size.size());
    for (const auto& [size, path] : by_size) paths.push_back(path);
    return paths;
  };
  co_return co_await facilities.checkpoints.workers().run(list);
}

class FromCheckpoint final : public supervisor::Heritage {
 public:
  FromCheckpoint(const Facilities& facilities, const std::string& source,
                 store::Checkpoint checkpoint)
      : facilities_(facilities),
        point_{source, checkpoint.number, checkpoint.turn},
        checkpoint_(std::move(checkpoint)) {}

  Task<Status> bring(const Sandbox& sandbox, const std::string& /*scratch*/) override {
    return facilities_.checkpoints.fill(sandbox, checkpoint_);
  }
  Task<Status> commit(const Record& record, store::MaybeNumber quota) override {
    co_return co_await facilities_.store.call(store::create_fork, record, quota, point_);
  }

 private:
  const Facilities& facilities_;
  store::ForkPoint point_;
  store::Checkpoint checkpoint_;
};

}  // namespace

Task<Result<Forked>> fork_sandbox(const Facilities& facilities, supervisor::Factory& factory,
                                  Sandbox source, std::string name, std::string point,
                                  const Rerun* rerun) {
  if (!checkpoints::Checkpoints::covers(source))
    co_return fail(Fault::Conflict, "{} keeps no checkpoints, so it cannot be forked", source.name);
  if (name.empty()) co_return fail(Fault::Invalid, "name the fork");
  CO_TRY(source.check_filled());
  const auto make = [&] { return draft_like(source, name, rerun); };
  CO_ASSIGN(Sandbox fork, co_await facilities.workers.run(make));
  CO_TRY(supervisor::granted_layers(facilities.config, fork));
  // So that a refusal comes before the files are copied.
  const store::MaybeNumber quota = supervisor::max_sandboxes(facilities.config, fork);
  CO_TRY(co_await facilities.store.call(store::check_may_create, fork, quota));
  CO_ASSIGN(const store::Checkpoint from, co_await checkpoint_for(facilities, source, point));
  CO_ASSIGN(Strings left_out, co_await files_left_out(facilities, source.owner, from.left_out));
  FromCheckpoint heritage(facilities, source.id, from);
  CO_ASSIGN(const supervisor::EntryPtr made, co_await factory.create(std::move(fork), &heritage));
  co_return Forked{made->record(), from, std::move(left_out)};
}

}  // namespace paddock::operations
