#include "checkpoints/periods.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "checkpoints/spells.h"

namespace paddock::checkpoints {
namespace {

using workspace::Period;
using Run = std::span<store::Checkpoint>;

// The checkpoints from a start to its end, or as far as they go.
Run run_from(Run rest) {
  size_t size = 1;
  while (size < rest.size() && rest[size].kind != "start" && rest[size - 1].kind != "end") ++size;
  return rest.first(size);
}

// A turn's checkpoint is taken at its request and numbered at its reply, and turns overlap.
void put_in_order_of_taking(Run run) {
  const size_t ends = run.back().kind == "end" ? 2 : 1;
  if (run.size() <= ends) return;
  // The files as they are now have no number yet.
  std::ranges::sort(run.subspan(1, run.size() - ends), {}, [](const store::Checkpoint& one) {
    return std::tuple(one.number == 0, one.time, one.number);
  });
}

std::vector<Spell> spells_of(Run run) {
  std::map<std::tuple<std::string, std::int64_t, std::string>, Spell> latest;
  std::int64_t last_told = run.front().time;
  for (const store::Checkpoint& checkpoint : run) {
    std::vector<Spell> spells = Witnessed::from(checkpoint.witnessed).spells;
    if (const auto resumed = std::ranges::find(spells, Spell::resumed, &Spell::kind);
        resumed != spells.end()) {
      for (auto& [key, spell] : latest) spell.to = std::min(spell.to, resumed->from);
      *resumed = {std::string(Spell::blind), last_told, resumed->to};
    }
    for (const Spell& spell : spells) latest[{spell.kind, spell.from, spell.sandbox}] = spell;
    if (!checkpoint.witnessed.empty()) last_told = checkpoint.time;
  }
  std::vector<Spell> spells;
  spells.reserve(latest.size());
  for (auto& [key, spell] : latest) spells.push_back(std::move(spell));
  return spells;
}

// Nothing unless the undo that begins `rest` came to its end. Turns that were under way may lie
// between.
std::optional<Witnessed> account_of_undo(Run rest) {
  const auto next = std::ranges::find_if(rest.subspan(1), [](const store::Checkpoint& one) {
    return one.kind != "turn" && one.kind != "reply" && one.kind != "manual";
  });
  if (next == rest.subspan(1).end() || next->kind != "undone") return std::nullopt;
  return Witnessed::from(next->witnessed);
}

bool follows_an_unseen_end(const store::Checkpoint& next) {
  return next.kind == "start" ||
         (next.witnessed.empty() && (next.kind == "undo" || (next.kind == "end" && !next.exact)));
}

bool overlaps(const Spell& spell, std::int64_t from, std::int64_t to) {
  return std::max(spell.from, from) < std::min(spell.to, to);
}

void judge_by_spells(Period& period, const std::vector<Spell>& spells, std::int64_t from,
                     std::int64_t to, std::set<std::string>& company) {
  bool is_working = spells.empty();
  bool is_stirring = false;
  bool is_blind = false;
  Strings beside;
  for (const Spell& spell : spells) {
    if (!overlaps(spell, from, to)) continue;
    is_working = is_working || spell.kind == Spell::working;
    is_stirring = is_stirring || spell.kind == Spell::stirring;
    is_blind = is_blind || spell.kind == Spell::blind;
    if (spell.kind == Spell::company) beside.push_back(spell.sandbox);
    if (spell.kind == Spell::still || spell.kind == Spell::lull)
      period.pauses.push_back({spell.from, spell.to, spell.kind == Spell::still});
  }
  period.by.agent = is_working || is_stirring || is_blind;
  period.by.user = !is_working || is_blind || !beside.empty();
  if (period.by.agent) company.insert(beside.begin(), beside.end());
}

}  // namespace

Periods periods_since(std::vector<store::Checkpoint> all, std::int64_t target, bool is_copy) {
  Periods periods;
  std::set<std::string> company;
  std::vector<Spell> spells;
  bool is_running = false;
  std::optional<Witnessed> undoing;
  bool has_begun = false;
  for (size_t i = 0; i + 1 < all.size(); ++i) {
    if (all[i].kind == "start") {
      const Run run = run_from(Run(all).subspan(i));
      spells = spells_of(run);
      put_in_order_of_taking(run);
    }
    const store::Checkpoint& from = all[i];
    const store::Checkpoint& to = all[i + 1];
    // An undo that has no spells came after a run whose end is missing.
    const bool has_ended = from.kind == "end" || (from.kind == "undo" && from.witnessed.empty());
    is_running = from.kind == "start" || (is_running && !has_ended);
    if (from.kind == "undo") undoing = account_of_undo(Run(all).subspan(i));
    if (from.kind == "undone") undoing.reset();
    has_begun = has_begun || from.number == target;
    if (!has_begun) continue;

    Period period{from.tree, to.tree};
    if (is_copy) {
      period.by = {.agent = true};
    } else if (undoing) {
      // One that went back further may have brought back the user's work. Its reversal is wanted.
      const bool went_further = undoing->back_to != 0 && undoing->back_to < target;
      period.by = {.user = went_further && from.number != target, .agent = true};
    } else if (from.kind == "undo" || (is_running && follows_an_unseen_end(to))) {
      period.by = {.user = true, .agent = true};
    } else if (!is_running) {
      period.by = {.user = true};
    } else {
      judge_by_spells(period, spells, from.time, std::max(to.time, from.time + 1), company);
    }
    if (undoing) period.contested.insert(undoing->meanwhile.begin(), undoing->meanwhile.end());
    periods.files.push_back(period);
    period.before = from.repository;
    period.after = to.repository;
    periods.repository.push_back(std::move(period));
  }
  periods.company.assign(company.begin(), company.end());
  return periods;
}

}  // namespace paddock::checkpoints
