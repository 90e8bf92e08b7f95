#include "triggers/slack/approval_channels.h"

#include <algorithm>

#include "base/files.h"
#include "base/log.h"
#include "config/daemon_config.h"
#include "store/sandboxes.h"
#include "triggers/slack/text.h"

namespace paddock::triggers {

Task<JsonObject> question_for(const Facilities& facilities, approvals::Approval approval) {
  const auto record = co_await facilities.store.call(store::load_sandbox, approval.asker.id);
  Asking asking{.deadline = approval.expires_at};
  if (record) asking.requester = record->settings.requester;
  if (record) asking.trigger = record->settings.trigger;
  co_return slack_question(approval.view(), asking);
}

std::string ApprovalChannels::path() const {
  return facilities_.state.path() + "/slack-approvals.json";
}

Task<Status> ApprovalChannels::save() {
  const auto write = [&] { return replace_file(path(), to_text(posted_)); };
  co_return co_await facilities_.workers.run(write);
}

Task<Status> ApprovalChannels::post(approvals::Approval approval, std::string channel) {
  JsonObject message = co_await question_for(facilities_, approval);
  message["channel"] = channel;
  const std::string method = "chat.postMessage";
  const auto reply = co_await api_.call(method, message);
  if (!reply && reply.error().kind != Fault::Invalid) co_return reply.error();
  // A refusal is kept too, with no `ts`, so that it is not tried again.
  posted_[approval.id] = JsonObject{{"channel", channel},
                                    {"ts", reply ? text_of(*reply, "ts") : ""},
                                    {"summary", approval.question.summary},
                                    {"deadline", approval.expires_at}};
  CO_TRY(co_await save());
  if (!reply) co_return reply.error();
  co_return done;
}

Task<Status> ApprovalChannels::close(std::string id) {
  const Json entry = posted_.at(id);
  const auto anybody = [](const std::string& /*owner*/) { return true; };
  const Error why = facilities_.approvals.not_open(id, anybody);
  const bool is_known = why.kind == Fault::Conflict;
  // A daemon that has just started may yet take it over.
  if (!is_known && now_ms() < number_of(entry, "deadline")) co_return done;
  JsonObject message = slack_message(fmt::format(
      "Closed: {}. {}", is_known ? why.message : fmt::format("approval {} has lapsed", id),
      text_of(entry, "summary")));
  message.insert({{"channel", text_of(entry, "channel")}, {"ts", text_of(entry, "ts")}});
  if (!text_of(entry, "ts").empty()) {
    const std::string method = "chat.update";
    const auto reply = co_await api_.call(method, message);
    if (!reply && reply.error().kind != Fault::Invalid) co_return reply.error();
  }
  posted_.erase(id);
  co_return co_await save();
}

Task<Status> ApprovalChannels::catch_up() {
  const StringMap& channels = facilities_.config.triggers.slack.approval_channels;
  Strings closed;
  closed.reserve(posted_.size());
  for (const auto& entry : posted_) closed.emplace_back(entry.key());
  // One at a time, since the others may close while it waits for its turn.
  std::optional<approvals::Approval> next;
  for (const approvals::Approval* approval : facilities_.approvals.open()) {
    std::erase(closed, approval->id);
    if (!next && channels.contains(approval->asker.owner) && !posted_.contains(approval->id))
      next = *approval;
  }
  if (next) CO_TRY(co_await post(*next, channels.at(next->asker.owner)));
  for (const std::string& id : closed) CO_TRY(co_await close(id));
  co_return done;
}

Task<> ApprovalChannels::keep_posting() {
  const auto load = [&]() -> Result<Json> {
    ASSIGN(const std::string text, read_file(path(), 16 * mib));
    return parse_json(text);
  };
  const auto kept = co_await facilities_.workers.run(load);
  if (kept && kept->is_object()) posted_ = kept->get_object();
  if (!(kept && kept->is_object()) && exists(path()))
    log_line(fmt::format("{} cannot be read, so waiting approvals are posted again", path()));
  for (;;) {
    const Status went = co_await catch_up();
    if (!went) log_line(went.error().within("slack.approval_channels").message);
    const bool is_used = !facilities_.config.triggers.slack.approval_channels.empty();
    co_await sleep_for(went && is_used ? 250ms : 3s);
  }
}

}  // namespace paddock::triggers
