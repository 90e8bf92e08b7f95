#include "api/endpoints.h"
#include "api/file_response.h"
#include "base/spool.h"
#include "checkpoints/checkpoints.h"
#include "operations/undo.h"
#include "store/missed_checkpoints.h"
#include "transfer/transfer.h"
#include "workspace/apply.h"
#include "workspace/changes.h"
#include "workspace/patch.h"
#include "workspace/review.h"

namespace paddock::api {
namespace {

using workspace::Change;

constexpr size_t max_shown_patch = 64 * kib;
constexpr size_t max_shown_patches = mib;

std::string id_of(const store::Checkpoint& checkpoint) {
  return checkpoint.number == 0 ? "now" : fmt::format("c{}", checkpoint.number);
}

// A sandbox, with its content kept from being collected.
struct Subject {
  Sandbox sandbox;
  std::shared_ptr<workspace::ContentStore> content;
  workspace::ContentStore::Lease lease;
};

Task<Result<Subject>> subject_of(Call& call) {
  CO_ASSIGN(const auto record, co_await call.sandbox());
  Subject subject;
  CO_ASSIGN(subject.sandbox, Sandbox::from(record));
  if (!checkpoints::Checkpoints::covers(subject.sandbox))
    co_return fail(Fault::Conflict, "{} keeps no checkpoints", record.name);
  CO_ASSIGN(subject.content, co_await call.facilities.checkpoints.content_of(record.owner));
  subject.lease = subject.content->lease();
  co_return subject;
}

Task<Result<store::Checkpoint>> find(Call& call, const Subject& subject, std::string point) {
  if (point != "now")
    co_return co_await call.facilities.store.call(store::require_checkpoint, subject.sandbox.id,
                                                  point);
  CO_ASSIGN(const auto shot, co_await call.facilities.checkpoints.capture(subject.sandbox));
  co_return shot.checkpoint;
}

struct Span {
  Subject subject;
  store::Checkpoint from;
  store::Checkpoint to;
  Strings paths;
  workspace::Review review;
};

Task<Result<Span>> span_of(Call& call, const contract::Span& request) {
  Span span;
  CO_ASSIGN(span.subject, co_await subject_of(call));
  CO_ASSIGN(span.paths, workspace::tidy_paths(request.path));
  const Sandbox& sandbox = span.subject.sandbox;
  std::string to = request.to;
  // What has changed in the project since the jail ended is the user's work.
  if (to.empty()) to = sandbox.running || sandbox.is_copy() ? "now" : "last";
  CO_ASSIGN(span.from, co_await find(call, span.subject, request.from));
  CO_ASSIGN(span.to, co_await find(call, span.subject, to));
  const auto work = [&] {
    return workspace::review(*span.subject.content,
                             call.facilities.checkpoints.files_scope(sandbox),
                             checkpoints::moment_of(span.from), checkpoints::moment_of(span.to),
                             span.paths, request.ignored);
  };
  CO_ASSIGN(span.review, co_await call.facilities.checkpoints.workers().run(work));
  co_return span;
}

// What was changed between the two, and is left out of either.
Task<Result<Strings>> touched_between(Call& call, const Subject& subject, store::Checkpoint from,
                                      store::Checkpoint to, const Strings& paths) {
  // A fork never had what the checkpoints that it inherits left out.
  const std::int64_t born = subject.sandbox.created_at;
  if (from.time < born && to.time >= born) {
    CO_ASSIGN(const auto all,
              co_await call.facilities.store.call(store::list_checkpoints, subject.sandbox.id));
    const auto own = std::ranges::find_if(all, [&](const auto& one) { return one.time >= born; });
    from = own != all.end() ? *own : to;
  }
  const auto work = [&] {
    return workspace::Gaps(*subject.content,
                           call.facilities.checkpoints.files_scope(subject.sandbox),
                           checkpoints::moment_of(from), checkpoints::moment_of(to))
        .touched(paths);
  };
  co_return co_await call.facilities.checkpoints.workers().run(work);
}

// A run that began without a checkpoint, before the first that there is, has left no trace.
Task<Result<Strings>> notices_of_unseen_runs(Call& call, const Subject& subject,
                                             store::Checkpoint from) {
  Strings notices;
  if (from.number != 1) co_return notices;
  CO_ASSIGN(const auto missed,
            co_await call.facilities.store.call(store::missed_checkpoints, subject.sandbox.id));
  if (!missed.empty() && missed.front().time <= from.time)
    notices.push_back("what was changed before c1 is missing here: " + missed.front().text());
  co_return notices;
}

Result<std::vector<contract::ChangedFile>> summarise(const Span& span,
                                                     const contract::ChangesQuery& request) {
  const bool with_patches = request.patch;
  std::vector<contract::ChangedFile> files;
  size_t room = with_patches ? max_shown_patches : 0;
  for (const Change& change : span.review.files) {
    if (!request.lines && !with_patches) {
      files.push_back(workspace::describe(change));
      continue;
    }
    std::string patch;
    size_t length = 0;
    const size_t most = contains(span.paths, change.path) ? room : std::min(room, max_shown_patch);
    const auto keep = [&](std::string_view piece) -> Status {
      length += piece.size();
      if (length <= most) patch += piece;
      return done;
    };
    ASSIGN(const auto size, workspace::write_patch(*span.subject.content, change, false, keep));
    contract::ChangedFile file = workspace::describe(change);
    file.added = size.added;
    file.removed = size.removed;
    file.binary = size.is_binary;
    if (with_patches && patch.size() == length) file.patch = patch;
    room -= patch.size();
    files.push_back(std::move(file));
  }
  return files;
}

Reply<contract::Changes> changes(Call& call, const contract::ChangesQuery& request) {
  CO_ASSIGN(const Span span, co_await span_of(call, request));
  std::string version;
  const auto work = [&]() -> Result<std::vector<contract::ChangedFile>> {
    version = workspace::fingerprint(span.review.files);
    if (version == request.known) return std::vector<contract::ChangedFile>();
    return summarise(span, request);
  };
  CO_ASSIGN(auto files, co_await call.facilities.checkpoints.workers().run(work));
  contract::Changes shown{.from = id_of(span.from),
                          .to = id_of(span.to),
                          .exact = span.from.exact && span.to.exact,
                          .git_changed = span.review.git_changed,
                          .files = std::move(files),
                          .ignored = std::ssize(span.review.ignored),
                          .version = version};
  for (const Change& change : span.review.ignored) {
    if (workspace::describe(change).runs_on_host) shown.ignored_runnables.push_back(change.path);
  }
  CO_ASSIGN(shown.left_out,
            co_await touched_between(call, span.subject, span.from, span.to, span.paths));
  CO_ASSIGN(shown.notices, co_await notices_of_unseen_runs(call, span.subject, span.from));
  co_return shown;
}

RawReply spooled(Call& call, const std::function<Status(const workspace::Sink&)>& write) {
  const auto work = [&]() -> Result<Fd> {
    ASSIGN(Fd file, make_spool(call.facilities.state.transfers()));
    TRY(write([&](std::string_view piece) { return write_all(file.get(), piece); }));
    return file;
  };
  CO_ASSIGN(Fd file, co_await call.facilities.checkpoints.workers().run(work));
  co_return file_response(call.facilities.workers, std::move(file));
}

RawReply diff(Call& call, const contract::Span& request) {
  CO_ASSIGN(const Span span, co_await span_of(call, request));
  const std::function<Status(const workspace::Sink&)> write = [&](const auto& sink) -> Status {
    for (const Change& change : span.review.files)
      TRY(workspace::write_patch(*span.subject.content, change, true, sink));
    return done;
  };
  co_return co_await spooled(call, write);
}

Reply<contract::Undone> undo(Call& call, const contract::Undo& request) {
  CO_ASSIGN(const auto entry, co_await call.entry());
  co_return co_await operations::undo(call.facilities, call.lifecycle.registry, entry, request);
}

Reply<contract::Offered> offer(Call& call, const contract::DryRun& request) {
  CO_ASSIGN(const Subject subject, co_await subject_of(call));
  const store::SandboxRecord& record = subject.sandbox;
  if (!subject.sandbox.is_copy())
    co_return fail(Fault::Conflict,
                   "{} works in the project itself, so its changes are there already", record.name);
  CO_ASSIGN(const auto all,
            co_await call.facilities.store.call(store::list_checkpoints, record.id));
  const std::string start = "start";
  CO_ASSIGN(const store::Checkpoint first, co_await find(call, subject, start));
  std::vector earlier{first.tree};
  for (const store::Checkpoint& one : all) {
    if (one.kind == "start" || one.kind == "apply") earlier.push_back(one.tree);
  }
  CO_ASSIGN(auto shot, co_await call.facilities.checkpoints.capture(subject.sandbox));
  store::Checkpoint& now = shot.checkpoint;
  now.kind = "apply";
  if (!request.dry_run) {
    CO_ASSIGN(now, co_await call.facilities.checkpoints.record(subject.sandbox, now));
  }
  const workspace::Scope scope = call.facilities.checkpoints.files_scope(subject.sandbox);
  contract::Offered offered{.checkpoint = id_of(now), .exact = now.exact};
  const Strings everything;
  CO_ASSIGN(offered.left_out, co_await touched_between(call, subject, first, now, everything));
  CO_ASSIGN(offered.notices, co_await notices_of_unseen_runs(call, subject, first));
  const auto work = [&]() -> Result<std::vector<workspace::Offer>> {
    ASSIGN(auto found, workspace::list_offers(*subject.content, scope.root, earlier, now.tree));
    workspace::Gaps gaps(*subject.content, scope, checkpoints::moment_of(first),
                         checkpoints::moment_of(now));
    std::vector<workspace::Offer> changed;
    for (workspace::Offer& one : found) {
      ASSIGN(const bool is_as_copied, gaps.was_only_left_out(one.path));
      if (!is_as_copied) changed.push_back(std::move(one));
    }
    return changed;
  };
  CO_ASSIGN(const auto offers, co_await call.facilities.checkpoints.workers().run(work));
  for (const workspace::Offer& one : offers) {
    const bool in_git = !workspace::git_folder_of(one.path).empty();
    if (!in_git) offered.files.push_back(one.encode());
    if (in_git && !one.path.ends_with(".git/index")) offered.git_changed = true;
  }
  co_return offered;
}

RawReply contents(Call& call, const contract::Contents& request) {
  CO_ASSIGN(const Subject subject, co_await subject_of(call));
  CO_ASSIGN(const auto checkpoint, co_await find(call, subject, request.checkpoint));
  const std::function<Status(const workspace::Sink&)> write = [&](const auto& sink) -> Status {
    ASSIGN(const auto all, workspace::compare(*subject.content, "", checkpoint.tree));
    std::map<std::string, workspace::Node> files;
    for (const Change& one : workspace::of_files(all))
      files[one.path] = one.after.value_or(workspace::Node());
    for (const std::string& path : request.paths) {
      // Each is sent once at most, so the reply is no larger than the checkpoint.
      const auto found = files.extract(path);
      if (!found)
        return fail(Fault::NotFound, "{} is no file of that checkpoint, or is named twice",
                    printable(shorten(path, 200)));
      TRY(workspace::read_bytes(*subject.content, found.mapped(), sink));
    }
    return done;
  };
  co_return co_await spooled(call, write);
}

}  // namespace

Endpoints change_routes() {
  return {serve(routes::list_changes, changes), serve(routes::get_diff, diff),
          serve(routes::undo, undo), serve(routes::offer_changes, offer),
          serve(routes::read_contents, contents)};
}

}  // namespace paddock::api
