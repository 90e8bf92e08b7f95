#include "api/call.h"
#include "api/file_response.h"
#include "base/spool.h"
#include "checkpoints/checkpoints.h"
#include "operations/undo.h"
#include "transfer/transfer.h"
#include "workspace/apply.h"
#include "workspace/changes.h"
#include "workspace/patch.h"
#include "workspace/scope.h"

namespace paddock::api {
namespace {

using boost::json::kind;
using Fields = std::vector<Call::Field>;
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
    co_return co_await call.facilities.store.call(store::find_checkpoint, subject.sandbox.id,
                                                  point);
  CO_ASSIGN(const auto shot, co_await call.facilities.checkpoints.capture(subject.sandbox));
  co_return shot.checkpoint;
}

Strings paths_in_query(const std::string& target) {
  Strings paths;
  for (const std::string& part : split(target, "?&")) {
    if (part.starts_with("path=")) paths.push_back(percent_decode(part.substr(5)));
  }
  return paths;
}

struct Span {
  Subject subject;
  store::Checkpoint from;
  store::Checkpoint to;
  std::vector<Change> files;
  bool git_changed = false;
};

Task<Result<Span>> span_of(Call& call) {
  Span span;
  CO_ASSIGN(span.subject, co_await subject_of(call));
  CO_ASSIGN(const Strings paths, workspace::tidy_paths(paths_in_query(call.request.target)));
  const Sandbox& sandbox = span.subject.sandbox;
  std::string from = call.request.query("from");
  std::string to = call.request.query("to");
  if (from.empty()) from = "start";
  // What has changed in the project since the jail ended is the user's work.
  if (to.empty()) to = sandbox.running || sandbox.is_copy() ? "now" : "last";
  CO_ASSIGN(span.from, co_await find(call, span.subject, from));
  CO_ASSIGN(span.to, co_await find(call, span.subject, to));
  const auto work = [&]() -> Status {
    ASSIGN(const auto all, workspace::compare(*span.subject.content, span.from.tree, span.to.tree));
    for (Change& change : workspace::of_files(all)) {
      if (!workspace::is_chosen(change.path, paths)) continue;
      if (workspace::git_folder_of(change.path).empty()) {
        span.files.push_back(std::move(change));
      } else if (!change.path.ends_with(".git/index")) {
        span.git_changed = true;
      }
    }
    return done;
  };
  CO_TRY(co_await call.facilities.checkpoints.workers().run(work));
  co_return span;
}

Result<JsonArray> summarise(const Span& span, bool with_patches) {
  JsonArray files;
  size_t room = with_patches ? max_shown_patches : 0;
  for (const Change& change : span.files) {
    std::string patch;
    size_t length = 0;
    const auto keep = [&](std::string_view piece) -> Status {
      length += piece.size();
      if (length <= std::min(room, max_shown_patch)) patch += piece;
      return done;
    };
    ASSIGN(const auto size, workspace::write_patch(*span.subject.content, change, false, keep));
    JsonObject file = workspace::describe(change);
    file["added"] = size.added;
    file["removed"] = size.removed;
    file["binary"] = size.is_binary;
    if (with_patches && patch.size() == length) file["patch"] = patch;
    room -= patch.size();
    files.push_back(std::move(file));
  }
  return files;
}

Reply changes(Call& call) {
  CO_ASSIGN(const Span span, co_await span_of(call));
  const bool with_patches = call.request.query("patch") == "1";
  const auto work = [&] { return summarise(span, with_patches); };
  CO_ASSIGN(JsonArray files, co_await call.facilities.checkpoints.workers().run(work));
  co_return json_response(JsonObject{{"from", id_of(span.from)},
                                     {"to", id_of(span.to)},
                                     {"exact", span.from.exact && span.to.exact},
                                     {"git_changed", span.git_changed},
                                     {"files", std::move(files)}});
}

Reply spooled(Call& call, const std::function<Status(const workspace::Sink&)>& write) {
  const auto work = [&]() -> Result<Fd> {
    ASSIGN(Fd file, make_spool(call.facilities.state.transfers()));
    TRY(write([&](std::string_view piece) { return write_all(file.get(), piece); }));
    return file;
  };
  CO_ASSIGN(Fd file, co_await call.facilities.checkpoints.workers().run(work));
  co_return file_response(call.facilities.workers, std::move(file));
}

Reply diff(Call& call) {
  CO_ASSIGN(const Span span, co_await span_of(call));
  const std::function<Status(const workspace::Sink&)> write = [&](const auto& sink) -> Status {
    for (const Change& change : span.files)
      TRY(workspace::write_patch(*span.subject.content, change, true, sink));
    return done;
  };
  co_return co_await spooled(call, write);
}

Reply undo(Call& call) {
  const Fields fields{{"to", kind::string}, {"force", kind::bool_}, {"dry_run", kind::bool_}};
  CO_ASSIGN(const Json body, co_await call.json(fields));
  CO_ASSIGN(const auto entry, co_await call.entry());
  const operations::UndoRequest request{text_of(body, "to"), flag_of(body, "force"),
                                        flag_of(body, "dry_run")};
  CO_ASSIGN(const auto undone, co_await operations::undo(call.facilities, entry, request));
  JsonArray files;
  for (const Change& change : workspace::of_files(undone.plan.changes))
    files.push_back(workspace::describe(change));
  Json saved;
  if (undone.saved != 0) saved = fmt::format("c{}", undone.saved);
  co_return json_response(JsonObject{{"to", id_of(undone.target)},
                                     {"exact", undone.target.exact},
                                     {"saved", std::move(saved)},
                                     {"files", std::move(files)},
                                     {"kept", to_json(undone.plan.kept)},
                                     {"conflicts", to_json(undone.plan.conflicts)}});
}

Reply offer(Call& call) {
  const Fields fields{{"dry_run", kind::bool_}};
  CO_ASSIGN(const Json body, co_await call.json(fields));
  CO_ASSIGN(const Subject subject, co_await subject_of(call));
  const store::SandboxRecord& record = subject.sandbox;
  if (!subject.sandbox.is_copy())
    co_return fail(Fault::Conflict,
                   "{} works in the project itself, so its changes are there already", record.name);
  CO_ASSIGN(const auto all,
            co_await call.facilities.store.call(store::list_checkpoints, record.id));
  if (all.empty())
    co_return fail(Fault::Conflict, "{} has no checkpoint to compare with", record.name);
  std::vector earlier{all.front().tree};
  for (const store::Checkpoint& one : all) {
    if (one.kind == "start" || one.kind == "apply") earlier.push_back(one.tree);
  }
  CO_ASSIGN(auto shot, co_await call.facilities.checkpoints.capture(subject.sandbox));
  store::Checkpoint& now = shot.checkpoint;
  now.kind = "apply";
  if (!flag_of(body, "dry_run")) {
    CO_ASSIGN(now, co_await call.facilities.checkpoints.record(subject.sandbox, now));
  }
  const workspace::Scope scope = call.facilities.checkpoints.files_scope(subject.sandbox);
  Strings left_out;
  const auto work = [&] {
    left_out = workspace::excluded_at_top(scope);
    return workspace::list_offers(*subject.content, scope.root, earlier, now.tree);
  };
  CO_ASSIGN(const auto offers, co_await call.facilities.checkpoints.workers().run(work));
  JsonArray files;
  bool git_changed = false;
  for (const workspace::Offer& one : offers) {
    const bool in_git = !workspace::git_folder_of(one.path).empty();
    if (!in_git) files.push_back(one.encode());
    git_changed = git_changed || (in_git && !one.path.ends_with(".git/index"));
  }
  co_return json_response(JsonObject{{"checkpoint", id_of(now)},
                                     {"exact", now.exact},
                                     {"left_out", to_json(left_out)},
                                     {"git_changed", git_changed},
                                     {"files", std::move(files)}});
}

Reply contents(Call& call) {
  const Fields fields{{"checkpoint", kind::string}, {"paths", kind::array}};
  CO_ASSIGN(const Json body, co_await call.json(fields));
  CO_ASSIGN(const Subject subject, co_await subject_of(call));
  CO_ASSIGN(const auto checkpoint, co_await find(call, subject, text_of(body, "checkpoint")));
  const std::function<Status(const workspace::Sink&)> write = [&](const auto& sink) -> Status {
    ASSIGN(const auto all, workspace::compare(*subject.content, "", checkpoint.tree));
    std::map<std::string, workspace::Node> files;
    for (const Change& one : workspace::of_files(all))
      files[one.path] = one.after.value_or(workspace::Node());
    for (const std::string& path : strings_of(body, "paths")) {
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

std::vector<Route> change_routes() {
  return {{"GET", "/v1/sandboxes/*/changes", changes},
          {"GET", "/v1/sandboxes/*/diff", diff},
          {"POST", "/v1/sandboxes/*/undo", undo},
          {"POST", "/v1/sandboxes/*/offer", offer},
          {"POST", "/v1/sandboxes/*/contents", contents}};
}

}  // namespace paddock::api
