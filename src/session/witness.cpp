#include "session/witness.h"

#include <algorithm>
#include <ctime>

#include "base/files.h"
#include "session/session.h"

namespace paddock::session {
namespace {

using checkpoints::Spell;

constexpr Duration patience_with_init = 1s;
constexpr Duration shortest_pause = 100ms;
constexpr Duration longest_pause = 1s;
constexpr int looks_to_settle = 6;

template <class Pulses>
bool has_run(const Pulses& before, const Pulses& now) {
  return before != now || std::ranges::any_of(now, [](const auto& one) { return one.second < 0; });
}

// A file that is written from now on gets no earlier time than this.
std::int64_t file_clock_ms() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME_COARSE, &now);
  return (now.tv_sec * 1000) + (now.tv_nsec / 1'000'000);
}

}  // namespace

bool share_files(const Record& one, const Record& other) {
  const auto is_direct = [](const Record& record) {
    return !record.settings.copy && record.companion() == nullptr;
  };
  return is_direct(one) && is_direct(other) &&
         (is_within(one.project, other.project) || is_within(other.project, one.project));
}

Witness::Witness(Session& session)
    : session_(session),
      is_watching_(session.sandbox().jail.checkpointed && !session.sandbox().is_copy()),
      logbook_(
          std::make_shared<checkpoints::Logbook>(session.sandbox().name, now_ms(), is_watching_)) {
  if (session.init().jail().is_new) return;
  // A jail that has made no turn was at work all the time.
  if (session.sandbox().turns > 0) {
    logbook_->resume(now_ms());
  } else {
    logbook_->note(Spell::working, session.sandbox().started_at.value_or(0), now_ms());
  }
}

void Witness::meet(Witness& other) {
  if (share_files(session_.sandbox(), other.session_.sandbox()))
    checkpoints::Logbook::introduce(logbook_, other.logbook_);
}

// Once this returns, every write before the look has been counted, and all that Paddock itself
// writes in answer to those is on the disk.
Task<Witness::Look> Witness::look() {
  Look seen{
      .time = now_ms(), .changes_before = changes_, .is_in_a_call = logbook_->has_open_calls()};
  const std::string type = "activity";
  const JsonObject nothing_more;
  const jail::Message answer = co_await session_.init().ask(type, nothing_more, patience_with_init);
  if (const Json& pulses = member(answer.body, "pulses"); pulses.is_object()) {
    for (const auto& [process, pulse] : pulses.get_object())
      seen.pulses[parse_number(process).value_or(0)] = pulse.is_int64() ? pulse.get_int64() : -1;
  }
  seen.is_in_a_call = seen.is_in_a_call || logbook_->has_open_calls();
  seen.is_under_a_shell = text_of(answer.body, "program").ends_with("sh");
  co_await session_.catch_up_on_files();
  co_return seen;
}

Witness::Pulses Witness::strangers_in(const Look& look) const {
  Pulses strangers = residents_.empty() ? Pulses() : look.pulses;
  std::erase_if(strangers, [&](const auto& entry) {
    return look.is_in_a_call ? !leftovers_.contains(entry.first) : residents_.contains(entry.first);
  });
  return strangers;
}

bool Witness::has_a_command(const Look& look) const {
  return !residents_.empty() && std::ranges::any_of(look.pulses, [&](const auto& entry) {
    return !residents_.contains(entry.first) && !leftovers_.contains(entry.first);
  });
}

void Witness::take_in(const Look& look, std::int64_t as_of) {
  if (look.pulses.empty()) return;
  const bool have_strangers_run = has_run(strangers_in(last_), strangers_in(look));
  if (have_strangers_run && changes_ != last_.changes_before)
    logbook_->note(Spell::stirring, last_.time, as_of);
  const bool has_writer_run =
      logbook_->is_working() ? has_run(last_.pulses, look.pulses) : have_strangers_run;
  quiet_looks_ = has_writer_run ? 0 : quiet_looks_ + 1;
  logbook_->see({.time = look.time,
                 .has_a_command = has_a_command(look),
                 .is_under_a_shell = look.is_under_a_shell,
                 .is_at_a_terminal = session_.commands().is_at_a_terminal()});
  last_ = look;
}

Task<> Witness::look_at_request(std::int64_t asked_at, bool follows_tools) {
  // Something has run, even if it is gone again before watch() next looks.
  still_pulses_.clear();
  co_await session_.catch_up_on_files();
  Look seen = co_await look();
  if (seen.pulses.empty()) co_return;
  seen.is_in_a_call = false;
  std::set<std::int64_t> leftovers;
  std::set<std::int64_t> residents;
  for (const auto& [process, pulse] : seen.pulses) {
    const bool is_left =
        leftovers_.contains(process) || (follows_tools && !residents_.contains(process));
    (is_left ? leftovers : residents).insert(process);
  }
  leftovers_ = std::move(leftovers);
  residents_.merge(residents);
  take_in(seen, asked_at);
  std::erase_if(residents_, [&](std::int64_t one) { return !seen.pulses.contains(one); });
  if (!leftovers_.empty()) prompted_.notify();
}

Task<bool> Witness::look_now() {
  if (!is_watching_) co_return false;
  const Look seen = co_await look();
  take_in(seen, seen.time);
  co_return logbook_->has_open_calls() && has_a_command(seen);
}

void Witness::end(std::int64_t time, bool by_itself) {
  if (!strangers_in(last_).empty() && changes_ != last_.changes_before)
    logbook_->note(Spell::stirring, last_.time, time);
  logbook_->end(time, by_itself);
}

void Witness::note_changes() {
  ++changes_;
  prompted_.notify();
}

void Witness::note_stillness(const Look& look, std::int64_t until) {
  if (look.pulses.empty() || has_run(still_pulses_, look.pulses)) {
    still_pulses_ = look.pulses;
    still_since_ = now_ms() + 1;
  } else {
    logbook_->note(Spell::still, still_since_, until);
  }
}

Task<> Witness::watch() {
  const Cleanup wake = session_.ending().on_cancel([this] { prompted_.notify(); });
  Duration pause = shortest_pause;
  while (co_await session_.pause_for(shortest_pause)) {
    const std::int64_t until = file_clock_ms();
    const Look seen = co_await look();
    take_in(seen, seen.time);
    note_stillness(seen, until);
    if (changes_ != seen.changes_before || session_.ending().cancelled()) continue;
    // What could be writing is looked at again unprompted, until it has come to rest.
    const bool is_settled = seen.pulses.empty() || quiet_looks_ >= looks_to_settle;
    const bool was_prompted = co_await prompted_.wait(is_settled ? forever : pause);
    pause = was_prompted ? shortest_pause : std::min(pause * 2, longest_pause);
  }
}

}  // namespace paddock::session
