#include "checkpoints/checkpoints.h"

#include <algorithm>
#include <atomic>

#include "base/crypto.h"
#include "base/files.h"
#include "base/log.h"
#include "checkpoints/relocation.h"
#include "plan/agent/loans.h"
#include "plan/file_plan.h"
#include "plan/git_files.h"
#include "profiles/loader.h"
#include "sandbox/layers.h"
#include "secrets/masker.h"
#include "workspace/file_times.h"
#include "workspace/restore.h"
#include "workspace/scope.h"

namespace paddock::checkpoints {
namespace {

constexpr size_t threads = 3;

std::string in_home(std::string_view typed) {
  return std::string(typed.starts_with("~/") ? typed.substr(2) : typed);
}

}  // namespace

struct Checkpoints::Camera {
  struct Lens {
    std::string key;  // of its scope
    const workspace::ContentStore* content = nullptr;
    std::unique_ptr<workspace::Capturer> capturer;
  };
  Lens files;
  Lens state;
  Lens repository;
  Strings earlier;  // the trees whose files stay covered
  bool in_use = false;
  bool may_presume = false;
  Signal freed;
  std::atomic<std::int64_t> files_seen = 0;
  std::atomic<std::int64_t> bytes_seen = 0;
  std::unique_ptr<Workers> worker;  // its own, so that no sandbox queues behind another

  Result<workspace::Capture> shoot(Lens& lens, const workspace::Scope& scope,
                                   const std::shared_ptr<workspace::ContentStore>& content,
                                   const std::string& cache_file) {
    const std::string key = workspace::ScopeFilter(scope).key() + std::to_string(scope.max_bytes);
    if (!lens.capturer || lens.key != key || lens.content != content.get())
      lens = {key, content.get(),
              std::make_unique<workspace::Capturer>(content, scope, cache_file)};
    lens.capturer->let_presume(may_presume);
    return lens.capturer->capture(
        [this](std::int64_t count, std::int64_t bytes) {
          files_seen = count;
          bytes_seen = bytes;
          return true;
        },
        &lens == &files ? earlier : Strings());
  }
};

Checkpoints::Checkpoints(Loop& loop, store::Store& store, const StateFolder& state)
    : loop_(loop), store_(store), state_(state), stores_(loop, state), workers_(loop, threads) {}

Checkpoints::~Checkpoints() {
  for (const auto& [sandbox, camera] : cameras_) camera->worker.reset();
}

std::shared_ptr<Checkpoints::Camera> Checkpoints::camera_of(const std::string& sandbox) {
  std::shared_ptr<Camera>& slot = cameras_[sandbox];
  if (!slot) {
    slot = std::make_shared<Camera>();
    slot->worker = std::make_unique<Workers>(loop_, 1);
  }
  return slot;
}

// What is deleted at its end has no use for them, and a home folder is too much to copy.
bool Checkpoints::covers(const Sandbox& sandbox) {
  const Settings& settings = sandbox.settings;
  return sandbox.profile.checkpoints.enabled && !sandbox.is_companion() &&
         (!settings.remove_on_exit || sandbox.profile.storage.sync) &&
         (!settings.broad || sandbox.is_copy());
}

workspace::Scope Checkpoints::files_scope(const Sandbox& sandbox) const {
  const policy::Profile& profile = sandbox.profile;
  const std::string& home = sandbox.settings.home;
  workspace::Scope scope;
  scope.root =
      sandbox.is_copy() ? state_.sandbox(sandbox.id) + sandbox.copy_subfolder() : sandbox.project;
  scope.is_project = true;
  scope.exclude = profile.checkpoints.unwanted();
  scope.rebuildable = profile.checkpoints.rebuildable();
  scope.include = profile.checkpoints.include;
  scope.ignore_file = plan::ignore_file_of(state_, sandbox.id);
  scope.is_copy = sandbox.is_copy();
  // A service could read there what its caller cannot.
  if (sandbox.is_copy() && !sandbox.in_service() && sandbox.has_project())
    scope.original = sandbox.project;
  scope.max_bytes = profile.checkpoints.max_size;
  for (const std::string& typed : profile.files.hide)
    scope.hide.push_back(typed.starts_with('~') ? profiles::resolve_path(typed, home, "") : typed);
  // A copy was masked when it was made.
  if (!sandbox.is_copy()) {
    scope.skipped.push_back(state_.path());
    scope.veil = secrets::Masker::of(profile, state_.masking(), sandbox.project);
  }
  for (const std::string& typed : profile.files.cache) {
    if (!typed.starts_with('~'))
      scope.skipped.push_back(
          "/" + join(split(profiles::resolve_path(typed, home, scope.root), "/"), "/"));
  }
  return scope;
}

workspace::Scope Checkpoints::repository_scope(const Sandbox& sandbox) const {
  workspace::Scope scope;
  scope.root = sandbox.jail.repository;
  scope.skipped = {sandbox.project};  // worktrees are often kept in a bare repository
  scope.veil = secrets::Masker::of(sandbox.profile, state_.masking(), sandbox.project);
  return scope;
}

workspace::Scope Checkpoints::state_scope(const Sandbox& sandbox) const {
  workspace::Scope scope;
  scope.root = state_.sandbox(sandbox.id) + "/home";
  scope.max_bytes = sandbox.profile.checkpoints.max_size;
  for (const std::string& typed : sandbox.profile.checkpoints.state)
    scope.only.push_back(in_home(typed));
  return scope;
}

Task<Result<Checkpoints::Shot>> Checkpoints::capture(Sandbox sandbox, bool may_presume) {
  CO_TRY(sandbox.check_filled());
  CO_TRY(check_layers_mounted(state_, sandbox.id));
  CO_ASSIGN(const auto content, co_await content_of(sandbox.owner));
  const std::string caches = stores_.folder_of(sandbox.owner);
  const std::shared_ptr<Camera> camera = camera_of(sandbox.id);
  while (camera->in_use) co_await camera->freed.wait();
  camera->may_presume = may_presume;
  camera->in_use = true;
  const auto earlier = co_await store_.call(store::landmark_trees, sandbox.id);
  if (earlier) camera->earlier = *earlier;
  const auto work = [&]() -> Result<Shot> {
    const std::string folder = state_.sandbox(sandbox.id);
    // The sandboxes of one project share what is known of its files.
    const std::string cache =
        sandbox.is_copy()
            ? folder + "/files.cache"
            : fmt::format("{}/{}.cache", caches, hex(sha256({sandbox.project})).substr(0, 32));
    const workspace::ContentStore::Lease lease = content->lease();
    Shot shot;
    shot.checkpoint.time = now_ms();
    ASSIGN(const workspace::Capture files,
           camera->shoot(camera->files, files_scope(sandbox), content, cache));
    workspace::Capture state;
    if (!sandbox.profile.checkpoints.state.empty()) {
      workspace::Scope own = state_scope(sandbox);
      own.skipped = plan::unchanged_loans(state_, sandbox.id);
      ASSIGN(state, camera->shoot(camera->state, own, content, folder + "/state.cache"));
    }
    workspace::Capture repository;
    if (const std::string& elsewhere = sandbox.jail.repository; !elsewhere.empty()) {
      ASSIGN(repository, camera->shoot(camera->repository, repository_scope(sandbox), content,
                                       fmt::format("{}/{}.cache", caches,
                                                   hex(sha256({elsewhere})).substr(0, 32))));
    }
    shot.checkpoint.repository = repository.tree;
    shot.checkpoint.tree = files.tree;
    shot.checkpoint.left_out = files.ledger;
    shot.checkpoint.state = state.tree;
    shot.checkpoint.exact = !files.disturbed && !state.disturbed;
    shot.unreadable = files.unreadable;
    shot.oversize = files.oversize;
    shot.pin = content->pin(shot.checkpoint.trees());
    shot.presumed = files.presumed;
    shot.presumed.insert(shot.presumed.end(), state.presumed.begin(), state.presumed.end());
    return shot;
  };
  Result<Shot> shot = co_await camera->worker->run(work);
  camera->in_use = false;
  camera->files_seen = camera->bytes_seen = 0;
  camera->freed.notify();
  if (!sandbox.running) rest(sandbox.id);
  if (!shot && shot.error().kind == Fault::TooLarge) {
    stores_.collect(sandbox.owner);
    co_return fail(Fault::TooLarge,
                   "the agent's own files come to more than checkpoints.max_size ({}); raise it",
                   format_size(sandbox.profile.checkpoints.max_size));
  }
  co_return shot;
}

Task<bool> Checkpoints::confirm(std::string sandbox, std::vector<workspace::Presumption> presumed) {
  if (presumed.empty()) co_return true;
  const std::shared_ptr<Camera> camera = camera_of(sandbox);
  const auto work = [&] { return std::ranges::all_of(presumed, &workspace::Presumption::holds); };
  while (camera->in_use) co_await camera->freed.wait();
  camera->in_use = true;
  const bool holds = co_await camera->worker->run(work);
  camera->in_use = false;
  camera->freed.notify();
  co_return holds;
}

Task<Result<store::Checkpoint>> Checkpoints::record(Sandbox sandbox, store::Checkpoint checkpoint) {
  CO_ASSIGN(store::Checkpoint added,
            co_await store_.call(store::add_checkpoint, sandbox.id, checkpoint));
  if (on_taken) on_taken(sandbox, added);
  co_return added;
}

Task<Result<store::Checkpoint>> Checkpoints::take(Sandbox sandbox, std::string kind) {
  CO_ASSIGN(Shot shot, co_await capture(sandbox));
  shot.checkpoint.kind = std::move(kind);
  co_return co_await record(std::move(sandbox), shot.checkpoint);
}

Task<Status> Checkpoints::fill(Sandbox sandbox, store::Checkpoint checkpoint) {
  if (!sandbox.is_copy()) co_return fail("only a copy can be filled from a checkpoint");
  CO_ASSIGN(const auto content, co_await content_of(sandbox.owner));
  const auto work = [&]() -> Status {
    const workspace::ContentStore::Lease lease = content->lease();
    const std::string files = files_scope(sandbox).root;
    const std::string home = state_scope(sandbox).root;
    TRY(make_private_folders(files));
    TRY(make_private_folders(home));
    // What a snapshot has put there stays where checkpoints do not look.
    const auto restore = [&](const workspace::Scope& scope,
                             const workspace::Moment& wanted) -> Status {
      workspace::Capture seeded;
      if (!list_folder(scope.root).empty() && (scope.root == files || !scope.only.empty())) {
        ASSIGN(seeded, workspace::Capturer(content, scope, "").capture({}, {wanted.tree}));
      }
      workspace::Gaps gaps(*content, scope, {seeded.tree}, wanted);
      ASSIGN(const auto changes, gaps.changes());
      TRY(workspace::write_changes(scope.root, changes, workspace::fetch_from(*content)));
      return workspace::set_times_of_tree(*content, scope, wanted.ledger);
    };
    TRY(restore(files_scope(sandbox), moment_of(checkpoint)));
    if (sandbox.has_project()) {
      TRY(restore(state_scope(sandbox), {checkpoint.state}));
      relocate_agent(sandbox, home);
    }
    return plan::set_apart(state_, sandbox.id);
  };
  co_return co_await workers_.run(work);
}

std::optional<Checkpoints::Progress> Checkpoints::progress_of(const std::string& sandbox) const {
  const auto found = cameras_.find(sandbox);
  if (found == cameras_.end() || !found->second->in_use) return std::nullopt;
  return Progress{found->second->files_seen, found->second->bytes_seen};
}

void Checkpoints::rest(const std::string& sandbox) {
  const auto found = cameras_.find(sandbox);
  if (found != cameras_.end() && !found->second->in_use) cameras_.erase(found);
}

Task<Status> Checkpoints::drop_state_cache(std::string sandbox) {
  if (const auto found = cameras_.find(sandbox); found != cameras_.end()) {
    const std::shared_ptr<Camera> camera = found->second;
    while (camera->in_use) co_await camera->freed.wait();
    rest(sandbox);
  }
  const std::string file = state_.sandbox(sandbox) + "/state.cache";
  const auto work = [&]() -> Status { return exists(file) ? remove_tree(file) : done; };
  co_return co_await workers_.run(work);
}

}  // namespace paddock::checkpoints
