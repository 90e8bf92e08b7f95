#include "audit/audit.h"

#include <algorithm>

#include "audit/sinks.h"
#include "base/log.h"
#include "config/daemon_config.h"
#include "store/store.h"

namespace paddock::audit {
namespace {

using Clock = std::chrono::steady_clock;

constexpr Duration round_time = 200ms;
constexpr Duration longest_pause = 30s;
// The next daemon waits ten seconds for this one's lock.
constexpr Duration last_chance = 5s;
constexpr size_t heads_per_delivery = 2000;

Result<std::vector<store::Line>> sign_all(const std::string& folder,
                                          const std::vector<store::Head>& heads) {
  ASSIGN(const auto key, store::AuditKey::of_folder(folder));
  std::vector<store::Line> lines;
  lines.reserve(heads.size());
  for (const store::Head& head : heads) {
    ASSIGN(const JsonObject line, key.sign(head, now_ms()));
    lines.push_back({head.sandbox, "head", to_text(line)});
  }
  return lines;
}

}  // namespace

// Feeds one sink, in order. Its cursor moves only after a delivery.
class Audit::Shipper {
 public:
  Shipper(const Facilities& facilities, std::unique_ptr<Sink> sink, bool takes_events)
      : facilities_(facilities), sink_(std::move(sink)), takes_events_(takes_events) {}

  static Task<> run(std::shared_ptr<Shipper> self) {
    for (bool last = false; !last;) {
      last = self->leaving_;
      const Status shipped = co_await self->ship(last);
      self->note(shipped);
      if (!self->leaving_) co_await self->rest();
    }
    self->ended_ = true;
  }

  // Asks for one more round.
  void leave() {
    leaving_ = true;
    woken_.notify();
    facilities_.store.committed().notify();
  }
  std::string trouble() const {
    return trouble_.empty() ? "" : fmt::format("{}: {}", sink_->key, trouble_);
  }
  bool has_ended() const { return ended_; }
  bool is_behind() const { return takes_events_ && shipped_at_ != facilities_.store.commits(); }

 private:
  Task<Status> ship(bool last) {
    store::Store& database = facilities_.store;
    while (is_behind()) {
      const std::uint64_t commits = database.commits();
      CO_ASSIGN(const store::Parcel parcel,
                co_await database.call(store::next_events, sink_->name));
      if (parcel.lines.empty()) {
        shipped_at_ = commits;
        break;
      }
      CO_TRY(co_await sink_->deliver(parcel.lines));
      CO_TRY(co_await database.call(store::save_cursor, sink_->name, parcel.next));
      // A sink that never catches up still gets heads.
      if (heads_are_due()) CO_TRY(co_await ship_heads());
    }
    if (last || heads_are_due()) CO_TRY(co_await ship_heads());
    co_return done;
  }

  bool heads_are_due() const {
    return signed_at_ != facilities_.store.commits() &&
           Clock::now() - last_signing_ >= facilities_.config.audit.head_interval;
  }

  Task<Status> ship_heads() {
    const std::uint64_t commits = facilities_.store.commits();
    CO_ASSIGN(const store::DueHeads due,
              co_await facilities_.store.call(store::next_heads, sink_->name));
    for (size_t at = 0; at < due.heads.size(); at += heads_per_delivery) {
      const auto first = due.heads.begin() + static_cast<std::ptrdiff_t>(at);
      const auto count = std::min(heads_per_delivery, due.heads.size() - at);
      const std::vector<store::Head> some(first, first + static_cast<std::ptrdiff_t>(count));
      const auto sign = [&] { return sign_all(facilities_.state.path(), some); };
      CO_ASSIGN(const auto lines, co_await facilities_.workers.run(sign));
      CO_TRY(co_await sink_->deliver(lines));
    }
    if (!due.heads.empty()) {
      CO_TRY(co_await facilities_.store.call(store::save_cursor, sink_->name, due.next));
      last_signing_ = Clock::now();
    }
    signed_at_ = commits;
    co_return done;
  }

  // The daemon's log gets each new cause once, and the recovery.
  void note(const Status& shipped) {
    const std::string trouble = shipped ? "" : shipped.error().message;
    pause_ = shipped ? round_time : std::min(pause_ * 2, longest_pause);
    if (std::exchange(trouble_, trouble) == trouble) return;
    log_line(shipped ? fmt::format("audit.{} has caught up", sink_->key)
                     : fmt::format("audit.{}: {}; it will be tried again", sink_->key, trouble));
  }

  Task<> rest() {
    const bool settled = trouble_.empty() && !is_behind();
    if (settled && signed_at_ == facilities_.store.commits())
      co_await facilities_.store.committed().wait();
    if (!leaving_) co_await woken_.wait(pause_);
  }

  const Facilities& facilities_;
  std::unique_ptr<Sink> sink_;
  bool takes_events_;
  // The store's count of commits when the sink last lacked nothing.
  std::optional<std::uint64_t> shipped_at_;
  std::optional<std::uint64_t> signed_at_;
  Clock::time_point last_signing_ = Clock::now() - facilities_.config.audit.head_interval;
  Duration pause_ = round_time;
  std::string trouble_;
  bool leaving_ = false;
  bool ended_ = false;
  Signal woken_;
};

Task<Status> Audit::start() {
  const auto create = [this] { return store::AuditKey::create(facilities_.state.path()); };
  // A full disk must not keep the daemon from starting, since `paddock rm` needs it.
  const Status created = co_await facilities_.workers.run(create);
  if (!created) log_line(created.error().within("no head can be signed").message);
  co_return co_await reconfigure();
}

Task<Status> Audit::reconfigure() {
  if (!shippers_.empty() && settings_ == facilities_.config.audit.sinks) co_return done;
  auto sinks = event_sinks(facilities_);
  Strings names;
  names.reserve(sinks.size());
  for (const auto& sink : sinks) names.push_back(sink->name);
  const Status registered = co_await facilities_.store.call(store::register_sinks, names);
  if (!registered) co_return registered.error().within("cannot take up the sinks of [audit]");
  co_await finish();
  settings_ = facilities_.config.audit.sinks;
  shippers_ = {std::make_shared<Shipper>(facilities_, heads_sink(facilities_), false)};
  for (auto& sink : sinks)
    shippers_.push_back(std::make_shared<Shipper>(facilities_, std::move(sink), true));
  for (const auto& shipper : shippers_) facilities_.loop.spawn(Shipper::run(shipper));
  co_return done;
}

bool Audit::is_behind() const {
  return std::ranges::any_of(shippers_, &Shipper::is_behind);
}

Strings Audit::troubles() const {
  Strings found;
  for (const auto& shipper : shippers_) {
    if (std::string trouble = shipper->trouble(); !trouble.empty())
      found.push_back(std::move(trouble));
  }
  return found;
}

Task<> Audit::finish() {
  for (const auto& shipper : shippers_) shipper->leave();
  const auto deadline = Clock::now() + last_chance;
  while (!std::ranges::all_of(shippers_, &Shipper::has_ended) && Clock::now() < deadline)
    co_await sleep_for(2ms);
}

}  // namespace paddock::audit
