#include "workspace/undoing/authorship.h"

namespace paddock::workspace {
namespace {

// What is in a folder has changes of its own.
void drop_contents(std::optional<Node>& node) {
  if (node && node->type == Node::Type::Folder) node->hash.clear();
}

}  // namespace

void Authorship::add_the_users(Unit& unit, bool may_be_the_agents) {
  if (may_be_the_agents || !unit.open.empty()) {
    unit.is_contested = true;
    return;
  }
  for (const std::string& path : std::exchange(unit.followers, {}))
    traces_.at(path).is_to_be_restored = false;
}

void Authorship::add(const std::string& unit_name, Change change, Authors by, bool tells) {
  drop_contents(change.before);
  drop_contents(change.after);
  const auto [found, is_new] = traces_.try_emplace(change.path);
  Trace& trace = found->second;
  if (is_new) trace.first = change.before;
  if (change.before) trace.last_seen = change.before;
  trace.unit = unit_name;
  trace.now = change.after;
  trace.tells = trace.tells || tells;

  Unit& unit = units_[unit_name];
  if (by.user && tells) add_the_users(unit, by.agent);
  if (tells && change.after && !change.after->hash.empty()) {
    // A version stays the user's though an undo's reversal is what puts it back.
    if (by.user) trace.the_users.insert(change.after->hash);
    if (by.agent && trace.the_users.contains(change.after->hash)) unit.is_contested = true;
  }
  if (!by.agent && unit.open.empty()) {
    trace.is_to_be_restored = false;
    return;
  }
  if (!std::exchange(trace.is_to_be_restored, true)) trace.wanted = change.before;
  if (trace.wanted != change.after) {
    (tells ? unit.open : unit.followers).insert(change.path);
    return;
  }
  trace.is_to_be_restored = false;
  unit.open.erase(change.path);
  unit.is_contested = unit.is_contested && !unit.open.empty();
}

Verdicts Authorship::judge() const {
  Verdicts verdicts;
  for (const auto& [path, trace] : traces_) {
    Judged judged{{path, trace.now, trace.wanted}, Verdict::Restore, trace.unit, trace.tells};
    if (!trace.is_to_be_restored) {
      if (trace.now == trace.first) continue;
      judged.change.after = trace.now ? trace.first : trace.last_seen;
      judged.verdict = Verdict::Keep;
    } else if (units_.at(trace.unit).is_contested) {
      judged.verdict = Verdict::Conflict;
    }
    verdicts[path] = std::move(judged);
  }
  return verdicts;
}

}  // namespace paddock::workspace
