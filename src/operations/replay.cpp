#include "operations/replay.h"

#include <algorithm>

#include "base/crypto.h"
#include "checkpoints/checkpoints.h"
#include "llmproxy/dialect.h"
#include "operations/fork.h"
#include "store/missed_checkpoints.h"
#include "store/replays.h"
#include "workspace/changes.h"

namespace paddock::operations {
namespace {

using CheckpointList = std::vector<store::Checkpoint>;

constexpr size_t max_named_paths = 20;

bool is_start(const store::Checkpoint& checkpoint) {
  return checkpoint.kind == "start";
}

// A run that began without a checkpoint has its number too.
Result<std::int64_t> place_among_starts(const CheckpointList& all,
                                        const std::vector<store::MissedCheckpoint>& missed,
                                        std::int64_t run) {
  std::int64_t passed = 0;
  for (const store::MissedCheckpoint& one : missed) {
    if (one.at != "start") continue;
    const auto is_before = [&](const auto& other) {
      return is_start(other) && other.time < one.time;
    };
    const std::int64_t number = std::ranges::count_if(all, is_before) + passed + 1;
    if (number == run)
      return fail(Fault::Conflict, "run {} cannot be replayed: {}", run, one.text());
    if (number < run) ++passed;
  }
  return run - passed;
}

Result<Rerun> rerun_of(const Sandbox& source, const CheckpointList& all, std::int64_t run) {
  const std::int64_t runs = std::ranges::count_if(all, is_start);
  if (run < 1 || run > runs)
    return fail(Fault::NotFound, "{} has no run {}; it has checkpoints of {}", source.name, run,
                runs);
  if (run == runs && source.running)
    return fail(Fault::Conflict, "that run is not over; first `paddock stop {}`", source.name);
  auto start = std::ranges::find_if(all, is_start);
  for (std::int64_t i = 1; i < run; ++i) start = std::find_if(start + 1, all.end(), is_start);
  const auto next = std::find_if(start + 1, all.end(), is_start);
  const auto details = parse_json(start->run);
  if (!details) return fail(Fault::NotFound, "the history of that run has been deleted");
  Rerun rerun{{source.id, start->turn, next != all.end() ? next->turn : source.turns, start->number,
               !source.in_service() && text_of(*details, "place") == source.project},
              {strings_of(*details, "command"), text_of(*details, "folder")}};
  for (const std::string& name : strings_of(*details, "credentials")) {
    const auto found = source.profile.credentials.find(name);
    if (found != source.profile.credentials.end() &&
        found->second.type != policy::Credential::Type::Ssh)
      rerun.facts.credentials.push_back(name);
  }
  return rerun;
}

// The turns whose replies call tools, by what those replies say. Only for these is the checkpoint
// sure to be finished before the agent goes on.
using CallingTurns = std::map<std::string, std::vector<std::int64_t>>;

Task<Result<CallingTurns>> calling_turns(const Facilities& facilities, std::string sandbox,
                                         std::int64_t after, std::int64_t last) {
  constexpr std::int64_t page = 50;
  CallingTurns found;
  while (after < last) {
    CO_ASSIGN(const auto turns,
              co_await facilities.store.call(store::list_turns, sandbox, after, page));
    after = turns.empty() ? last : turns.back().number;
    for (const store::Turn& turn : turns) {
      const llmproxy::Dialect* dialect = llmproxy::dialect_named(turn.facts.dialect);
      if (dialect == nullptr || turn.number > last) continue;
      std::string calls;
      for (const std::string& message : turn.reply.messages) {
        for (const Json& part : dialect->transcribe(message))
          calls += text_of(part, "kind") == "tool_call" ? to_text(part) : "";
      }
      if (!calls.empty()) found[sha256({calls})].push_back(turn.number);
    }
  }
  co_return found;
}

// The exact trees of a run by their turns; that of its end counts as the turn after `last`.
std::map<std::int64_t, workspace::Hash> trees_of_run(const CheckpointList& all, std::int64_t start,
                                                     std::int64_t last) {
  std::map<std::int64_t, workspace::Hash> trees;
  for (const store::Checkpoint& one : all) {
    if (one.number <= start) continue;
    if (one.exact && one.kind == "turn") trees[one.turn] = one.tree;
    if (one.kind != "end") continue;
    if (one.exact) trees[last + 1] = one.tree;
    break;
  }
  return trees;
}

using MaybeDivergence = std::optional<contract::Divergence>;

// The first recorded turn before which the files differ.
Task<Result<MaybeDivergence>> compare_files(const Facilities& facilities, const Sandbox& sandbox) {
  const store::Replay& run = *sandbox.replay();
  const store::SandboxRecord& record = sandbox;
  CO_ASSIGN(const auto content, co_await facilities.checkpoints.content_of(record.owner));
  const workspace::ContentStore::Lease lease = content->lease();
  CO_ASSIGN(const auto theirs, co_await facilities.store.call(store::list_checkpoints, run.source));
  CO_ASSIGN(const auto ours, co_await facilities.store.call(store::list_checkpoints, record.id));
  CO_ASSIGN(const auto recorded,
            co_await calling_turns(facilities, run.source, run.after, run.last));
  CO_ASSIGN(auto replayed, co_await calling_turns(facilities, record.id, run.after, record.turns));
  std::map<std::int64_t, std::int64_t> pairs{{run.last + 1, record.turns + 1}};
  for (const auto& [calls, numbers] : recorded) {
    for (size_t i = 0; i < std::min(numbers.size(), replayed[calls].size()); ++i)
      pairs[numbers[i]] = replayed[calls][i];
  }
  const auto before = trees_of_run(theirs, run.start, run.last);
  const auto now = trees_of_run(ours, run.start, record.turns);
  const auto work = [&]() -> Result<MaybeDivergence> {
    for (const auto& [then, again] : pairs) {
      if (!before.contains(then) || !now.contains(again)) continue;
      ASSIGN(const auto changes, workspace::compare(*content, before.at(then), now.at(again)));
      Strings paths;
      for (const workspace::Change& change : workspace::of_files(changes)) {
        // A commit holds its time.
        if (workspace::git_folder_of(change.path).empty() && paths.size() < max_named_paths)
          paths.push_back(change.path);
      }
      if (!paths.empty())
        return contract::Divergence{.kind = "files", .turn = then, .paths = paths};
    }
    return std::nullopt;
  };
  co_return co_await facilities.checkpoints.workers().run(work);
}

}  // namespace

Task<Result<store::SandboxRecord>> create_replay(const Facilities& facilities,
                                                 supervisor::Factory& factory,
                                                 store::SandboxRecord source, std::string name,
                                                 std::int64_t run) {
  CO_ASSIGN(const Sandbox sandbox, Sandbox::from(source));
  CO_ASSIGN(const auto all, co_await facilities.store.call(store::list_checkpoints, source.id));
  CO_ASSIGN(const auto missed,
            co_await facilities.store.call(store::missed_checkpoints, source.id));
  CO_ASSIGN(const std::int64_t place, place_among_starts(all, missed, run));
  CO_ASSIGN(const Rerun rerun, rerun_of(sandbox, all, place));
  const std::string point = fmt::format("c{}", rerun.replay.start);
  CO_ASSIGN(Forked made, co_await fork_sandbox(facilities, factory, sandbox, name, point, &rerun));
  co_return std::move(made.record);
}

Task<Result<contract::ReplayReport>> report_replay(const Facilities& facilities,
                                                   store::SandboxRecord record) {
  CO_ASSIGN(const Sandbox sandbox, Sandbox::from(record));
  if (!sandbox.is_replay()) co_return fail(Fault::NotFound, "{} is no replay", record.name);
  const store::Replay& run = *sandbox.replay();
  CO_ASSIGN(const auto steps, co_await facilities.store.call(store::replay_steps, record.id));
  MaybeDivergence first;
  const auto note = [&](const contract::Divergence& divergence) {
    if (!first || divergence.turn < first->turn) first = divergence;
  };
  std::set<std::int64_t> used;
  for (const events::ReplayTurn& step : steps) {
    const std::int64_t turn = step.turn;
    if (turn == 0) {
      note({.kind = "extra",
            .turn = (used.empty() ? run.after : *used.rbegin()) + 1,
            .got = step.got.value_or("")});
      continue;
    }
    used.insert(turn);
    if (!step.same)
      note({.kind = "request",
            .turn = turn,
            .expected = step.expected.value_or(""),
            .got = step.got.value_or("")});
  }
  std::int64_t missing = run.after + 1;
  while (used.contains(missing)) ++missing;
  if (missing <= run.last && !record.running) note({.kind = "missing", .turn = missing});
  CO_ASSIGN(const auto files, co_await compare_files(facilities, sandbox));
  if (files) note(*files);
  co_return contract::ReplayReport{.first_turn = run.after + 1,
                                   .last_turn = run.last,
                                   .replayed = std::ssize(used),
                                   .divergence = std::move(first)};
}

}  // namespace paddock::operations
