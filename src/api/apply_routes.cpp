#include "api/endpoints.h"
#include "api/file_response.h"
#include "base/files.h"
#include "base/units.h"
#include "checkpoints/checkpoints.h"
#include "snapshots/commit_pack.h"

namespace paddock::api {
namespace {

constexpr size_t max_applied_bytes = 64 * mib;

Result<contract::Applied> merge_applied(const std::string& file, const StringMap& news) {
  contract::Applied all;
  if (exists(file)) {
    ASSIGN(const std::string text, read_file(file, max_applied_bytes));
    ASSIGN(all, contract::parse<contract::Applied>(text));
  }
  if (news.empty()) return all;
  for (const auto& [name, version] : news) all.versions[name] = version;
  const std::string text = to_text(contract::encode(all));
  if (text.size() > max_applied_bytes)
    return fail(Fault::TooLarge, "the notes of what was applied would pass {}",
                format_size(max_applied_bytes));
  TRY(replace_file(file, text));
  return all;
}

Reply<contract::Applied> note_applied(Call& call, const contract::Applied& request) {
  CO_ASSIGN(const auto entry, co_await call.entry());
  CO_ASSIGN(const Cleanup locked, co_await entry->lock());
  const std::string file = call.facilities.state.sandbox(entry->record().id) + "/applied.json";
  const auto work = [&] { return merge_applied(file, request.versions); };
  co_return co_await call.facilities.workers.run(work);
}

RawReply read_commits(Call& call, const contract::KnownCommits& request) {
  CO_ASSIGN(const auto record, co_await call.sandbox());
  CO_TRY(supervisor::check_not_companion(record));
  CO_ASSIGN(const Sandbox sandbox, Sandbox::from(record));
  CO_TRY(sandbox.check_filled());
  if (!sandbox.is_copy())
    co_return fail(Fault::Conflict,
                   "{} works in the project itself, so its commits are there already", record.name);
  const std::string copy = call.facilities.checkpoints.files_scope(sandbox).root;
  CO_ASSIGN(Fd file, co_await snapshots::pack_commits(call.facilities, copy, request.known));
  co_return file_response(call.facilities.workers, std::move(file));
}

}  // namespace

Endpoints apply_routes() {
  return {serve(routes::note_applied, note_applied), serve(routes::read_commits, read_commits)};
}

}  // namespace paddock::api
