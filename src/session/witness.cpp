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

Task<Witness::Look> Witness::look() {
  const std::string type = "activity";
  const JsonObject nothing_more;
  const jail::Message answer = co_await session_.init().ask(type, nothing_more, patience_with_init);
  Look seen;
  const Json& processes = member(answer.body, "living");
  if (!processes.is_array()) co_return seen;
  seen.is_answered = true;
  for (const Json& process : processes.get_array()) {
    if (process.is_int64()) seen.processes.insert(process.get_int64());
  }
  seen.pulse = text_of(answer.body, "pulse");
  seen.is_under_a_shell = text_of(answer.body, "program").ends_with("sh");
  co_return seen;
}

bool Witness::has_strangers(const Look& look) const {
  return !residents_.empty() && !std::ranges::includes(residents_, look.processes);
}

void Witness::report(const Look& look, std::int64_t time) {
  if (!look.is_answered || session_.ending().cancelled()) return;
  logbook_->see({.time = time,
                 .has_strangers = has_strangers(look),
                 .is_under_a_shell = look.is_under_a_shell,
                 .is_at_a_terminal = session_.commands().is_at_a_terminal()});
}

Task<> Witness::look_at_request(std::int64_t asked_at, bool follows_tools) {
  const Look seen = co_await look();
  if (!seen.is_answered) co_return;
  std::set<std::int64_t> leftovers;
  for (const std::int64_t process : seen.processes) {
    const bool is_new = !residents_.contains(process);
    if (leftovers_.contains(process) || (follows_tools && is_new)) leftovers.insert(process);
  }
  leftovers_ = std::move(leftovers);
  if (!follows_tools) {
    residents_ = seen.processes;
    std::erase_if(residents_, [&](std::int64_t one) { return leftovers_.contains(one); });
  }
  report(seen, asked_at);
}

Task<bool> Witness::is_running_a_command() {
  if (!logbook_->has_open_calls()) co_return false;
  const Look seen = co_await look();
  co_return std::ranges::any_of(seen.processes, [&](std::int64_t one) {
    return !residents_.empty() && !residents_.contains(one) && !leftovers_.contains(one);
  });
}

void Witness::note_changes() {
  ++changes_;
  changed_.notify();
}

// Says whether the jail has been still since the look before.
Task<bool> Witness::look_for_stillness() {
  const std::int64_t until = file_clock_ms();
  const std::int64_t asked_at = now_ms();
  const Look seen = co_await look();
  report(seen, asked_at);
  if (!seen.pulse.empty() && seen.pulse == pulse_) {
    logbook_->note(Spell::still, still_since_, until);
    co_return true;
  }
  pulse_ = seen.pulse;
  // What Paddock itself writes for the jail must not look like somebody else's.
  if (!pulse_.empty()) co_await session_.catch_up_on_files();
  still_since_ = now_ms() + 1;
  co_return !seen.is_answered;
}

Task<> Witness::watch() {
  const Cleanup wake = session_.ending().on_cancel([this] { changed_.notify(); });
  Duration pause = shortest_pause;
  while (is_watching_ && co_await session_.pause_for(shortest_pause)) {
    const std::int64_t known = changes_;
    const bool is_still = co_await look_for_stillness();
    if (changes_ != known || session_.ending().cancelled()) continue;
    // Only a busy jail is looked at again unprompted, to learn when it comes to rest.
    const bool is_settled = is_still || !logbook_->is_working();
    const bool was_woken = co_await changed_.wait(is_settled ? forever : pause);
    pause = was_woken ? shortest_pause : std::min(pause * 2, longest_pause);
  }
}

}  // namespace paddock::session
