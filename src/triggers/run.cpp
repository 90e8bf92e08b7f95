#include "triggers/run.h"

#include "base/log.h"
#include "config/daemon_config.h"
#include "http/retries.h"
#include "store/charges.h"
#include "store/feed.h"
#include "supervisor/grants.h"
#include "triggers/briefing.h"
#include "triggers/result_webhook.h"

namespace paddock::triggers {
namespace {

constexpr std::int64_t page_size = 200;
constexpr std::int64_t max_attempts = 3;
constexpr std::int64_t max_waits = 7;           // for the daily cap
constexpr std::int64_t max_failed_starts = 25;  // over about an hour
constexpr int max_deliveries = 12;              // over about half an hour

// At offset 0, so that a daemon which does it again adds nothing twice.
Task<> feed(std::shared_ptr<session::Process> process, std::string input) {
  const std::optional<std::uint64_t> start = 0;
  ignore(co_await process->write_input(std::move(input), start));
  process->close_stream(0);
}

}  // namespace

Run::Run(Errand errand, supervisor::Lifecycle& lifecycle, SlackApi& slack)
    : facilities_(errand.facilities),
      errand_(std::move(errand)),
      workplace_(errand_, lifecycle),
      report_(Board(slack, errand_.trigger.channel, errand_.order.thread, progress_.posted,
                    [this](StringMap posted) {
                      progress_.posted = std::move(posted);
                      return errand_.save();
                    }),
              errand_.origin, facilities_, account_),
      courier_(errand_, slack) {}

Task<Status> Run::prepare() {
  CO_ASSIGN(const bool is_new, co_await workplace_.open());
  if (is_new || !progress_.after) {
    CO_ASSIGN(progress_.after,
              co_await facilities_.store.call(store::end_of_timeline, workplace_.id()));
    CO_TRY(co_await errand_.save());
  }
  seen_ = progress_.after.value_or(0);
  co_return done;
}

Task<Status> Run::start() {
  co_await wait_for_allowance();
  allowance_at_start_ = allowance();
  if (is_from_slack()) {
    CO_TRY(co_await courier_.bring(workplace_.id()));
    ignore(co_await report_.show_omissions(courier_.omissions()));  // and again with the result
  }
  CO_TRY(co_await workplace_.start_agent());
  if (!std::exchange(progress_.obstacle, "").empty()) ignore(co_await errand_.save());
  co_return done;
}

Task<Status> Run::catch_up() {
  for (bool more = true; more;) {
    CO_ASSIGN(const auto events, co_await facilities_.store.call(
                                     store::list_events, workplace_.id(), seen_, page_size));
    for (const store::Event& event : events) account_.add(event);
    if (!events.empty()) seen_ = events.back().seq;
    more = std::ssize(events) == page_size;
  }
  co_return done;
}

Task<Status> Run::stop_for(std::string user) {
  if (user != errand_.order.user && !contains(facilities_.config.triggers.slack.approvers, user))
    co_return fail("Only the person who asked for this run, or an approver, can stop it.");
  if (!progress_.stopped_by.empty()) co_return done;
  progress_.stopped_by = std::move(user);
  const Status noted = co_await errand_.save();
  stop_jail();
  co_return noted;
}

void Run::stop_jail() {
  const supervisor::EntryPtr& entry = workplace_.entry();
  if (entry && entry->has_jail() && account_.has_started && !account_.exit_code &&
      !std::exchange(has_been_stopped_, true))
    entry->session->stop("stopped", 2s);
}

bool Run::has_lost_its_sandbox() const {
  const supervisor::EntryPtr& entry = workplace_.entry();
  return account_.has_started && entry && entry->state() == supervisor::State::Removed;
}

// It changes when a spent daily cap may have room again.
std::string Run::allowance() const {
  const config::DailyCaps caps = facilities_.config.daily_caps_of(errand_.agent.caller);
  return fmt::format("{} {} {}", store::day_of(now_ms()), caps.tokens.value_or(-1),
                     caps.cost_usd.value_or(-1));
}

// It keeps its place among the running, since those behind it would meet the same cap.
Task<> Run::wait_for_allowance() {
  const std::string spent = progress_.spent;
  if (spent != allowance()) co_return;
  const std::string notice =
      fmt::format("{} waits until midnight UTC, or for a higher daily cap.", errand_.lane);
  log_line(notice);
  const Status shown = co_await report_.show_notice(notice);
  if (!shown) log_line(shown.error().within(errand_.lane).message);
  while (spent == allowance()) co_await sleep_for(1s);
}

// False unless the run was cut short and is to be taken up again.
Task<Result<bool>> Run::prepare_repeat() {
  const bool is_lost = account_.reason == "lost";
  const bool must_wait = account_.exit_code && account_.is_capped && errand_.is_in_background();
  if (is_lost ? progress_.attempt >= max_attempts : !must_wait || progress_.waits >= max_waits)
    co_return false;
  ++(is_lost ? progress_.attempt : progress_.waits);
  progress_.history += fmt::format("An attempt in this sandbox was cut short, because {}.\n{}",
                                   is_lost ? "its jail was lost" : "the daily cap was spent",
                                   account_.recollection());
  if (must_wait) progress_.spent = allowance_at_start_;
  progress_.after = seen_;
  CO_TRY(co_await errand_.save());
  account_ = {.outcomes = account_.outcomes};
  co_return true;
}

Task<Status> Run::follow() {
  CO_TRY(co_await prepare());
  for (bool is_fed = false;;) {
    const bool was_gone = has_lost_its_sandbox();
    CO_TRY(co_await catch_up());
    // The timeline has gone with it, so the jail's end may never be read.
    if (was_gone && !account_.exit_code) co_return fail("its sandbox was removed");
    CO_ASSIGN(const bool is_repeated, co_await prepare_repeat());
    if (is_repeated) is_fed = false;
    if (account_.exit_code || (!progress_.stopped_by.empty() && !account_.has_started))
      co_return done;
    if (!account_.has_started) {
      CO_TRY(co_await start());
      continue;
    }
    const auto session = workplace_.entry()->session;
    const auto process = session ? session->commands().find(jail::main_command) : nullptr;
    if (process && !std::exchange(is_fed, true)) {
      facilities_.loop.spawn(feed(process, briefing_for(errand_)));
      report_.learn_tools(session->sandbox().profile.agent.tools);
    }
    courier_.watch(*workplace_.entry());
    if (!progress_.stopped_by.empty()) stop_jail();
    const Status shown = co_await report_.show_progress(workplace_.id(), errand_.id, waiting_);
    if (!shown) log_line(shown.error().within(errand_.lane).message);
    co_await sleep_for(shown ? 200ms : 5s);
  }
}

contract::TriggerResult Run::result_of(const Status& followed) const {
  // An agent may answer the signal with 0.
  const bool was_cut =
      !progress_.stopped_by.empty() && (account_.exit_code != 0 || account_.reason == "stopped");
  std::string error =
      followed ? account_.failure() : "The agent could not run: " + followed.error().message;
  if (was_cut) error = fmt::format("Stopped by slack:{}.", progress_.stopped_by);
  return {.ok = error.empty(),
          .error = contract::unless_empty(printable(error, "\n")),
          .exit_code = account_.exit_code,
          .output = account_.answer,
          .sandbox = errand_.lane,
          .interrupted = was_cut};
}

Task<Status> Run::conclude(Status followed) {
  const contract::TriggerResult result = result_of(followed);
  Ending ending{now_ms(), result.exit_code, result.error.value_or("")};
  if (followed && !result.interrupted) ending.error = printable(account_.cause_of_failure(), "\n");
  progress_.obstacle.clear();
  progress_.result = result;
  progress_.ending = std::move(ending);
  co_return co_await errand_.save();
}

Task<Status> Run::close(bool keeps_task) {
  const Order& order = errand_.order;
  const bool may_repeat = errand_.is_in_background() && progress_.result && !progress_.result->ok;
  Remainder remainder{progress_.ending, order.event, order.delivery};
  if (order.test) remainder.result = progress_.result;
  if (may_repeat && order.payload)
    remainder.if_repeated =
        Progress::after_a_failure("The run for an earlier delivery of this webhook");
  const Json kept = contract::encode(remainder);
  co_return co_await facilities_.store.call(store::close_job, errand_.id, kept,
                                            may_repeat && keeps_task);
}

// A result that reaches nobody stays in its sandbox.
Task<> Run::deliver(std::function<Task<Status>()> attempt) {
  for (int count = 1;; ++count) {
    const Status delivered = co_await attempt();
    if (delivered) co_return;
    const bool gives_up = count == max_deliveries || delivered.error().kind == Fault::Invalid;
    log_line(fmt::format("cannot deliver the result of {}{}: {}", errand_.lane,
                         gives_up ? ", so it is kept" : " yet", delivered.error().message));
    errand_.trigger.keep = errand_.trigger.keep || gives_up;
    if (gives_up) co_return;
    co_await sleep_for(http::pause_after(count));
  }
}

Task<Status> Run::work() {
  if (errand_.ends_a_loop()) {
    const Status refused = fail(
        "{} runs in a row may each have set off the next, which is max_chain; `paddock trigger "
        "retry {}` runs this one",
        errand_.order.depth, errand_.id);
    co_return co_await conclude(refused);
  }
  const Status followed = co_await follow();
  if (has_lost_its_sandbox()) co_return co_await conclude(followed);
  // Its jail goes on, so the job is tried again.
  if (!followed && account_.has_started && !account_.exit_code) co_return followed;
  // What kept it from starting may pass.
  if (!followed && !account_.has_started && errand_.is_in_background() &&
      !errand_.profile().empty() && progress_.failures < max_failed_starts) {
    const Duration pause = progress_.failures++ * 10s;
    progress_.obstacle = printable(followed.error().message, "\n");
    CO_TRY(co_await errand_.save());
    co_await sleep_for(pause);
    co_return followed;
  }
  co_return co_await conclude(followed);
}

Task<Status> Run::perform() {
  if (is_working()) CO_TRY(co_await work());
  const auto result = progress_.result.value_or(contract::TriggerResult());
  if (!result.ok)
    log_line(fmt::format("{}: {}", errand_.lane, printable(result.error.value_or(""))));
  const auto show = [&] { return report_.show_result(workplace_.id(), result); };
  const auto post = [&] { return post_result(errand_, result); };
  if (!errand_.trigger.channel.empty() && !report_.has_room_for(result))
    errand_.trigger.keep = true;
  co_await deliver(show);
  const auto hand_back = [&] { return courier_.hand_back(result.ok); };
  const auto show_omissions = [&] { return report_.show_omissions(courier_.omissions()); };
  if (is_from_slack()) co_await deliver(hand_back);
  co_await deliver(show_omissions);
  // Its receiver may be a part of the loop.
  if (!errand_.trigger.url.empty() && !errand_.ends_a_loop()) co_await deliver(post);
  const bool was_removed = has_lost_its_sandbox();
  // A trigger that has left the configuration has no place for its result but the sandbox.
  const bool is_orphaned = errand_.profile().empty();
  if (!is_from_slack() && !errand_.trigger.keep && !is_orphaned && !errand_.order.shares_sandbox &&
      !supervisor::is_withdrawal(account_.reason)) {
    const Status removed = co_await workplace_.clear();
    if (!removed) log_line(removed.error().within("cannot delete " + errand_.lane).message);
  }
  co_return co_await close(!was_removed);
}

}  // namespace paddock::triggers
