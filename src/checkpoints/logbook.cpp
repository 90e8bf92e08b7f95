#include "checkpoints/logbook.h"

#include <algorithm>

namespace paddock::checkpoints {

Logbook::Logbook(std::string sandbox, std::int64_t began, bool is_kept)
    : sandbox_(std::move(sandbox)), began_(began), is_kept_(is_kept) {
  note(Spell::working, began_, Spell::open);
}

void Logbook::introduce(const std::shared_ptr<Logbook>& one,
                        const std::shared_ptr<Logbook>& other) {
  for (const auto& [teller, hearer] : {std::pair(one, other), std::pair(other, one)}) {
    std::erase_if(teller->neighbours_, [](const auto& gone) { return gone.expired(); });
    teller->neighbours_.push_back(hearer);
    for (const auto& [key, spell] : teller->open_) teller->tell(*hearer, spell);
  }
}

void Logbook::keep(const Spell& spell) {
  if (is_kept_) unstored_[{spell.kind, spell.from, spell.sandbox}] = spell;
}

// What only stirs in a jail is to its neighbours like the user's own programs.
void Logbook::tell(Logbook& neighbour, const Spell& spell) const {
  if (spell.kind == Spell::working)
    neighbour.keep({std::string(Spell::company), spell.from, spell.to, sandbox_});
}

void Logbook::note(std::string_view kind, std::int64_t from, std::int64_t to) {
  const Spell spell{std::string(kind), from, to};
  const Key key{spell.kind, from, ""};
  open_.erase(key);
  if (to == Spell::open) open_[key] = spell;
  keep(spell);
  for (const auto& weak : neighbours_) {
    if (const auto neighbour = weak.lock()) tell(*neighbour, spell);
  }
}

void Logbook::begin_to_use_tools(std::int64_t time) {
  uses_tools_ = true;
  const bool was_brief = time - std::max(began_, last_reply_) < brief;
  note(Spell::working, began_, was_brief ? time : std::max(began_, last_reply_));
  if (!was_brief) note(Spell::stirring, began_, time);
}

void Logbook::add_turn(const Turn& turn) {
  if (uses_tools_) {
    close_gap(turn.asked_at, is_under_a_shell_);
  } else if (turn.offers_tools) {
    begin_to_use_tools(turn.asked_at);
  }
  if (open_.contains({std::string(Spell::blind), began_, ""}))
    note(Spell::blind, began_, turn.asked_at);
  close_lull(turn.asked_at - brief);
  close_calls(turn);
  last_reply_ = std::max(last_reply_, turn.replied_at);
}

void Logbook::close_calls(const Turn& turn) {
  // What follows a final reply is a new prompt, so a call that is still open was given up.
  const bool is_new_prompt =
      turn.parent && turn.answered.empty() && !open_calls_.contains(*turn.parent);
  std::erase_if(open_calls_, [&](const auto& entry) {
    const OpenCalls& calls = entry.second;
    const bool is_answered = std::ranges::any_of(calls.ids, [&](const std::string& id) {
      return !id.empty() && contains(turn.answered, id);
    });
    const bool is_over = turn.parent == entry.first || is_answered || is_new_prompt;
    if (!is_over || calls.released_at > turn.asked_at) return false;
    note(Spell::working, calls.released_at, turn.asked_at);
    return true;
  });
}

void Logbook::release(std::int64_t turn, Strings calls, std::int64_t now) {
  if (calls.empty() || open_calls_.contains(turn)) return;
  if (!std::exchange(uses_tools_, true)) note(Spell::working, began_, now);
  // A spell is known by its start, so no two may share one.
  std::int64_t from = std::max(now, began_ + 1);
  while (open_.contains({std::string(Spell::working), from, ""})) ++from;
  open_calls_[turn] = {std::move(calls), from};
  note(Spell::working, from, Spell::open);
}

void Logbook::see(const Sight& sight) {
  is_under_a_shell_ = sight.is_under_a_shell;
  // With several calls open, one may have been done while the next waits for its permission.
  const bool is_lull = sight.is_at_a_terminal && !sight.has_a_command && open_calls_.size() == 1 &&
                       open_calls_.begin()->second.ids.size() == 1 &&
                       sight.time > open_calls_.begin()->second.released_at + brief;
  if (!is_lull) return close_lull(sight.time - brief);
  if (!lull_) lull_ = Spell{.from = sight.time};
  lull_->to = sight.time;
  note(Spell::lull, lull_->from, lull_->to);
}

void Logbook::close_lull(std::int64_t time) {
  if (lull_) note(Spell::lull, lull_->from, std::clamp(time, lull_->from, lull_->to));
  lull_.reset();
}

void Logbook::close_gap(std::int64_t now, bool may_be_the_jails) {
  if (is_working() || now <= last_reply_) return;
  if (may_be_the_jails && now - last_reply_ < brief) {
    note(Spell::working, last_reply_, now);
  } else if (is_under_a_shell_) {
    note(Spell::stirring, last_reply_, now);
  }
}

void Logbook::resume(std::int64_t now) {
  note(Spell::resumed, now, now + 1);
  note(Spell::blind, began_, Spell::open);
}

void Logbook::pause(std::int64_t now) {
  close_gap(now, is_under_a_shell_);
  last_reply_ = std::max(last_reply_, now);
}

void Logbook::end(std::int64_t now, bool by_itself) {
  close_gap(now, by_itself || is_under_a_shell_);
  for (const auto& [key, spell] : std::exchange(open_, {})) note(spell.kind, spell.from, now);
  neighbours_.clear();
}

std::vector<Spell> Logbook::take() {
  std::vector<Spell> spells;
  spells.reserve(unstored_.size());
  for (auto& [key, spell] : std::exchange(unstored_, {})) spells.push_back(std::move(spell));
  return spells;
}

void Logbook::give_back(const std::vector<Spell>& spells) {
  for (const Spell& spell : spells)
    unstored_.try_emplace({spell.kind, spell.from, spell.sandbox}, spell);
}

}  // namespace paddock::checkpoints
