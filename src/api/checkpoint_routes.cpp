#include "api/endpoints.h"
#include "base/crypto.h"
#include "base/log.h"
#include "checkpoints/checkpoints.h"
#include "llmproxy/prompts.h"
#include "store/missed_checkpoints.h"

namespace paddock::api {
namespace {

contract::Checkpoint checkpoint_view(const store::Checkpoint& checkpoint) {
  return {.id = fmt::format("c{}", checkpoint.number),
          .kind = checkpoint.kind,
          .turn = checkpoint.turn,
          .time = format_time(checkpoint.time),
          .exact = checkpoint.exact,
          .tree = hex(checkpoint.tree)};
}

Reply<contract::Checkpoints> list_checkpoints(Call& call) {
  CO_ASSIGN(const auto record, co_await call.sandbox());
  CO_ASSIGN(const auto sandbox, Sandbox::from(record));
  CO_ASSIGN(const auto found,
            co_await call.facilities.store.call(store::list_checkpoints, record.id));
  contract::Checkpoints shown{.excluded = sandbox.profile.checkpoints.excluded()};
  llmproxy::Prompts prompts;
  // A prompt is a part of the history, which `run` alone may not read.
  if (call.identity.has_scope("read") && record.turns > 0) {
    CO_ASSIGN(prompts, co_await llmproxy::list_prompts(call.facilities.store,
                                                       call.facilities.readers, record.id));
  }
  for (const store::Checkpoint& checkpoint : found) {
    contract::Checkpoint& view = shown.checkpoints.emplace_back(checkpoint_view(checkpoint));
    if (checkpoint.kind == "turn") view.prompt = contract::unless_empty(prompts[checkpoint.turn]);
  }
  CO_ASSIGN(const auto missed,
            co_await call.facilities.store.call(store::missed_checkpoints, record.id));
  for (const store::MissedCheckpoint& one : missed) shown.notices.push_back(one.text());
  if (const auto progress = call.facilities.checkpoints.progress_of(record.id))
    shown.under_way = {progress->files, progress->bytes};
  co_return shown;
}

Reply<contract::Checkpoint> take(Call& call) {
  CO_ASSIGN(const auto record, co_await call.sandbox());
  CO_ASSIGN(const auto sandbox, Sandbox::from(record));
  if (!checkpoints::Checkpoints::covers(sandbox))
    co_return fail(Fault::Conflict, "{} keeps no checkpoints", record.name);
  const std::string kind = "manual";
  CO_TRY(co_await call.lifecycle.quotas.check(call.owner));
  CO_ASSIGN(const auto taken, co_await call.facilities.checkpoints.take(sandbox, kind));
  co_return checkpoint_view(taken);
}

}  // namespace

Endpoints checkpoint_routes() {
  return {serve(routes::list_checkpoints, list_checkpoints), serve(routes::take_checkpoint, take)};
}

}  // namespace paddock::api
