#include "triggers/slack/slack.h"

#include <algorithm>

#include "approvals/approvals.h"
#include "base/log.h"
#include "config/daemon_config.h"
#include "http/websocket_client.h"
#include "policy/url.h"
#include "store/jobs.h"
#include "store/sandboxes.h"
#include "store/store.h"
#include "triggers/slack/text.h"
#include "triggers/slack/thread.h"

namespace paddock::triggers {
namespace {

constexpr size_t max_untold = 100;

// Whether the writer may be from outside the bot's workspace, or on Enterprise Grid its
// organisation. In a shared channel the envelope may name the other side, so only `bot` counts.
bool is_from_outside(const Json& payload, const Json& bot) {
  const Json& event = member(payload, "event");
  const std::string team =
      text_of(event, member(event, "user_team").is_string() ? "user_team" : "team");
  const Json& is_shared = member(payload, "is_ext_shared_channel");
  if (team.empty()) return is_shared == Json(true);
  const std::string organisation = text_of(bot, "enterprise_id");
  if (team == text_of(bot, "team_id") || team == organisation) return false;
  // No event says whose a workspace is, but no outsider writes in a channel that is not shared.
  return organisation.empty() || is_shared != Json(false);
}

// Slack escapes a "<" that was typed, so these can only be mentions.
bool is_for_others(const std::string& text, const std::string& bot) {
  const auto has = [&](const std::string& mark) { return text.find(mark) != std::string::npos; };
  return !has(fmt::format("<@{}>", bot)) &&
         std::ranges::any_of(Strings{"<@", "<!subteam^", "<!here", "<!channel", "<!everyone"}, has);
}

}  // namespace

struct Slack::Connection {
  Connection(Loop& loop, http::Client& client)
      : socket(loop,
               [&client](http::Request request) { return client.upgrade(std::move(request)); }) {}
  http::WebSocketClient socket;
  bool was_greeted = false;
  bool is_ending = false;
  Signal changed;
};

Task<Status> Slack::take_event(const Json& payload) {
  const config::TriggerConfig config = facilities_.config.triggers;
  const Json& event = member(payload, "event");
  const std::string type = text_of(event, "type");
  const std::string channel = text_of(event, "channel");
  const std::string user = text_of(event, "user");
  const std::string time = text_of(event, "ts");
  const std::string thread =
      member(event, "thread_ts").is_string() ? text_of(event, "thread_ts") : time;
  const JsonArray& bots = array_of(payload, "authorizations");
  const Json& bot = bots.empty() ? payload : bots[0];
  const bool is_guest = is_from_outside(payload, bot);
  const bool is_a_persons =
      member(event, "bot_id").is_null() && member(event, "edited").is_null() &&
      user != text_of(bot, "user_id") &&
      contains(Strings{"", "thread_broadcast", "file_share"}, text_of(event, "subtype"));
  if ((type != "app_mention" && type != "message") || !is_a_persons ||
      !is_word(channel + user, "") || user.empty() || !is_word(thread, "."))
    co_return done;
  const bool is_addressed = type == "app_mention" || text_of(event, "channel_type") == "im";
  if (config.slack.profile_for(channel, user, is_guest).empty()) {
    if (is_addressed)
      log_line(fmt::format("no slack.access fits the user {} in {}{}", user, channel,
                           is_guest ? ", who counts as an outsider and must be in `users`" : ""));
    co_return done;
  }

  // A mention comes as a plain message too, under another event id.
  store::Job job{.key = fmt::format("slack {} {}", channel, time),
                 .lane = fmt::format("slack-{}-{}", channel, thread)};
  if (!is_addressed) {
    if (!config.slack.follows_replies || thread == time ||
        is_for_others(text_of(event, "text"), text_of(bot, "user_id")))
      co_return done;
    CO_ASSIGN(const bool is_known,
              co_await facilities_.store.call(store::has_had_job, job.origin, job.lane));
    const auto sandbox =
        co_await facilities_.store.call(store::find_sandbox, config.agent.caller, job.lane);
    if (!is_known && !sandbox) co_return done;
  }
  const std::string text = from_slack(text_of(event, "text"), text_of(bot, "user_id"));
  job.task = JsonObject{{"channel", channel},
                        {"thread", thread},
                        {"time", time},
                        {"bot", text_of(bot, "user_id")},
                        {"files", files_of(event)},
                        {"user", user},
                        {"guest", is_guest},
                        {"text", printable(text, "\n\t")}};
  co_return co_await enqueue(std::move(job));
}

// One who is told to write again must not have the first message run as well.
Task<Status> Slack::enqueue(store::Job job) {
  const auto is_turned_away = [&] { return std::ranges::count(turned_away_, job.key) > 0; };
  if (is_turned_away()) co_return done;
  const std::int64_t most = facilities_.config.triggers.max_queued;
  const auto added = co_await facilities_.store.call(store::add_job, job, most);
  if (added || is_turned_away()) co_return done;
  if (added.error().kind != Fault::Conflict || untold_ >= max_untold) co_return added.error();
  log_line(added.error().within("cannot take a message from Slack").message);
  turned_away_.push_back(job.key);
  if (turned_away_.size() > max_untold) turned_away_.pop_front();
  // Slack shows nothing in a thread that has no reply yet.
  const std::string thread = text_of(job.task, "thread");
  facilities_.loop.spawn(
      tell(text_of(job.task, "user"), text_of(job.task, "channel"),
           thread == text_of(job.task, "time") ? "" : thread,
           fmt::format("Your message was not taken, because {}. Send it again later.",
                       added.error().message)));
  co_return done;
}

Task<Status> Slack::answer_approval(std::string id, bool grants, std::string user) {
  const config::TriggerConfig& config = facilities_.config.triggers;
  if (!contains(config.slack.approvers, user))
    co_return fail("Only the people who are named as approvers can answer this.");
  const auto is_for_slack = [&](const std::string& owner) {
    return owner == config.agent.caller || config.slack.approval_channels.contains(owner);
  };
  const bool is_open =
      std::ranges::any_of(facilities_.approvals.open(), [&](const approvals::Approval* one) {
        return one->id == id && is_for_slack(one->asker.owner);
      });
  if (!is_open) {
    const Error why = facilities_.approvals.not_open(id, is_for_slack);
    co_return fail("That is no longer open{}.",
                   why.kind == Fault::Conflict ? ": " + why.message : "");
  }
  const approvals::Answer answer{grants, "once", "slack:" + user, "slack"};
  co_return co_await facilities_.approvals.answer(id, answer);
}

Task<> Slack::tell(std::string user, std::string channel, std::string thread, std::string text) {
  JsonObject note = slack_message(text);
  note.insert({{"channel", channel}, {"user", user}});
  if (!thread.empty()) note["thread_ts"] = thread;
  const std::string method = "chat.postEphemeral";
  ++untold_;
  ignore(co_await api_.call(method, note));
  --untold_;
}

Task<> Slack::take_press(Json payload) {
  const JsonArray& actions = array_of(payload, "actions");
  if (actions.empty()) co_return;
  const std::string action = text_of(actions[0], "action_id");
  const std::string id = text_of(actions[0], "value");
  const std::string user = text_of(member(payload, "user"), "id");
  Status taken = done;
  if (action == "stop") taken = co_await stop_(id, user);
  if (action == "approve" || action == "deny")
    taken = co_await answer_approval(id, action == "approve", user);
  if (taken) co_return;
  facilities_.loop.spawn(tell(user, text_of(member(payload, "channel"), "id"),
                              text_of(member(payload, "message"), "thread_ts"),
                              taken.error().message));
}

Task<Status> Slack::take(Json payload) {
  const std::string type = text_of(payload, "type");
  if (type == "block_actions") co_await take_press(payload);
  if (type != "event_callback") co_return done;
  const Status taken = co_await take_event(payload);
  if (!taken) log_line(taken.error().within("cannot take a message from Slack").message);
  co_return taken;
}

Task<Status> Slack::connect(Connection& connection) {
  const std::string method = "apps.connections.open";
  const JsonObject nothing;
  CO_ASSIGN(const Json opened, co_await api_.call(method, nothing));
  const std::string address = text_of(opened, "url");
  // No message repeats it: it holds a ticket.
  const auto url =
      policy::Url::parse(address.starts_with("wss://") ? "https" + address.substr(3) : "");
  if (!url) co_return fail("Slack named no wss URL");
  const http::Destination destination{true, url->endpoint.host, url->endpoint.port};
  co_return co_await connection.socket.open(destination, url->target);
}

// After a warning it goes on until Slack closes it, beside the next one.
Task<> Slack::listen(std::shared_ptr<Connection> connection) {
  for (bool is_open = true; is_open;) {
    const auto text = co_await connection->socket.receive();
    const auto parsed = parse_json(text ? *text : "");
    const Json envelope = parsed ? *parsed : Json();
    const std::string type = text_of(envelope, "type");
    is_open = text && facilities_.config.triggers.slack.app_token;
    if (!text && !connection->is_ending) log_line(text.error().within("Slack's socket").message);
    if (!text && !connection->is_ending) socket_trouble_ = text.error().message;
    if (type == "hello") socket_trouble_.clear();
    connection->was_greeted = connection->was_greeted || type == "hello";
    if (!is_open || type == "disconnect") {
      connection->is_ending = true;
      connection->changed.notify();
    }
    const std::string id = text_of(envelope, "envelope_id");
    if (!is_open || id.empty()) continue;
    const Status taken = co_await take(member(envelope, "payload"));
    if (!taken) continue;
    const Status sent = connection->socket.send(to_text(JsonObject{{"envelope_id", id}}));
    if (!sent) log_line(sent.error().within("cannot acknowledge a message from Slack").message);
  }
}

Task<> Slack::stay_connected() {
  for (Duration pause = 0s;;) {
    co_await sleep_for(pause);
    if (!facilities_.config.triggers.slack.app_token) {
      pause = 1s;
      continue;
    }
    const auto began = std::chrono::steady_clock::now();
    const auto connection = std::make_shared<Connection>(facilities_.loop, facilities_.client);
    const Status connected = co_await connect(*connection);
    if (connected) {
      facilities_.loop.spawn(listen(connection));
      while (!connection->is_ending) co_await connection->changed.wait();
    } else {
      socket_trouble_ = connected.error().message;
      log_line(connected.error().within("cannot connect to Slack").message);
    }
    const bool was_sound =
        connection->was_greeted && std::chrono::steady_clock::now() - began > 1min;
    pause = was_sound ? 0s : std::clamp<Duration>(pause * 2, 500ms, 1min);
  }
}

}  // namespace paddock::triggers
