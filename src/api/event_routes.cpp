#include "api/endpoints.h"
#include "api/event_stream.h"
#include "api/views.h"
#include "store/feed.h"

namespace paddock::api {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::int64_t page_size = 1000;
constexpr Duration keep_alive_interval = 15s;

// Events as JSON, each with the number that a reader resumes from.
using Page = std::vector<std::pair<std::int64_t, JsonObject>>;

// A reader's place in one timeline, or in those of all the sandboxes that it reaches.
struct Cursor {
  store::Store& store;
  Identity identity;
  std::string sandbox;  // an id; empty for all
  std::int64_t after = 0;

  // None only at the present end.
  Task<Result<Page>> next_page();
};

JsonObject feed_view(const store::FeedEntry& entry) {
  return contract::encode(
      contract::FeedEvent{view(entry.event), entry.position, entry.sandbox_name, entry.sandbox_id});
}

Task<Result<Page>> Cursor::next_page() {
  Page events;
  if (!sandbox.empty()) {
    CO_ASSIGN(const auto found, co_await store.call(store::list_events, sandbox, after, page_size));
    for (const store::Event& event : found)
      events.emplace_back(event.seq, contract::encode(view(event)));
    if (!found.empty()) after = found.back().seq;
    co_return events;
  }
  for (bool more = true; more && events.empty();) {
    CO_ASSIGN(const auto page, co_await store.call(store::read_feed, identity.owner, after));
    for (const store::FeedEntry& entry : page.entries) {
      if (identity.may_touch(entry.sandbox_name))
        events.emplace_back(entry.position, feed_view(entry));
    }
    after = page.next;
    more = page.more;
  }
  co_return events;
}

class Follower final : public http::Body {
 public:
  Follower(Cursor cursor, std::shared_ptr<Cancellation> abandoned)
      : cursor_(std::move(cursor)), abandoned_(std::move(abandoned)) {
    watch_ = abandoned_->on_cancel([this] { cursor_.store.committed().notify(); });
  }

  Task<Result<std::string_view>> read() override {
    // An id without data is no event, but a client that is cut off resumes from it.
    if (text_.empty()) co_return std::string_view(text_ = fmt::format("id: {}\n\n", cursor_.after));
    store::Store& store = cursor_.store;
    const auto deadline = Clock::now() + keep_alive_interval;
    while (!abandoned_->cancelled()) {
      const auto left = std::chrono::ceil<Duration>(deadline - Clock::now());
      if (left <= 0ms) co_return keep_alive_comment;
      const std::uint64_t commits = store.commits();
      CO_ASSIGN(const Page events, co_await cursor_.next_page());
      if (!events.empty()) co_return render(events);
      CO_ASSIGN(const bool removed, co_await was_removed());
      if (removed) co_return std::string_view();
      if (store.commits() == commits && !abandoned_->cancelled())
        co_await store.committed().wait(left);
    }
    co_return fail("the client went away");
  }

 private:
  Task<Result<bool>> was_removed() {
    if (cursor_.sandbox.empty() || cursor_.sandbox == store::daemon_timeline) co_return false;
    const auto found = co_await cursor_.store.call(store::load_sandbox, cursor_.sandbox);
    if (!found && found.error().kind != Fault::NotFound) co_return found.error();
    co_return !found;
  }

  std::string_view render(const Page& events) {
    text_.clear();
    for (const auto& [place, event] : events)
      text_ += fmt::format("id: {}\ndata: {}\n\n", place, to_text(event));
    return text_;
  }

  Cursor cursor_;
  std::shared_ptr<Cancellation> abandoned_;
  Cleanup watch_;
  std::string text_;
};

Task<Result<std::int64_t>> starting_point(const Call& call, const std::string& after,
                                          const std::string& sandbox) {
  if (const std::string last = call.request.headers.get("last-event-id"); !last.empty()) {
    if (const auto number = parse_number(last)) co_return *number;
    co_return fail(Fault::Invalid, "Last-Event-ID must be a whole number");
  }
  if (after != "now") {
    if (const auto number = parse_number(after.empty() ? "0" : after)) co_return *number;
    co_return fail(Fault::Invalid, "after must be a whole number");
  }
  if (sandbox.empty()) co_return co_await call.facilities.store.call(store::end_of_feed);
  co_return co_await call.facilities.store.call(store::end_of_timeline, sandbox);
}

RawReply events_of(Call& call, const contract::EventsQuery& request, std::string timeline) {
  Cursor cursor{call.facilities.store, call.identity, std::move(timeline)};
  CO_ASSIGN(cursor.after, co_await starting_point(call, request.after, cursor.sandbox));
  if (wants_event_stream(call.request)) {
    co_return event_stream_response(
        std::make_unique<Follower>(std::move(cursor), call.request.abandoned));
  }
  CO_ASSIGN(Page page, co_await cursor.next_page());
  contract::EventPage<JsonObject> listed{.next = cursor.after};
  for (auto& [place, event] : page) listed.events.push_back(std::move(event));
  co_return json_response(contract::encode(listed));
}

RawReply events(Call& call, const contract::EventsQuery& request) {
  if (call.parameters.empty()) co_return co_await events_of(call, request, "");
  CO_ASSIGN(const auto record, co_await call.sandbox());
  co_return co_await events_of(call, request, record.id);
}

RawReply daemon_events(Call& call, const contract::EventsQuery& request) {
  if (call.facilities.config.is_service() && !call.identity.is_operator)
    co_return fail(Fault::Denied, "only an operator reads the daemon's timeline");
  co_return co_await events_of(call, request, store::daemon_timeline);
}

}  // namespace

Endpoints event_routes() {
  return {serve(routes::list_events, events), serve(routes::list_all_events, events),
          serve(routes::list_daemon_events, daemon_events)};
}

}  // namespace paddock::api
