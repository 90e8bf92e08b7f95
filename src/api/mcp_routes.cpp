// An MCP server for each sandbox.

#include <algorithm>

#include "api/endpoints.h"
#include "api/event_stream.h"
#include "api/tools/mcp_tools.h"
#include "contract/events/tools.h"
#include "mcp/serving.h"

namespace paddock::api {
namespace {

constexpr size_t max_message_bytes = 16 * mib;
constexpr Duration progress_interval = 2s;

using Message = mcp::Rpc;
using mcp::invalid_params;

// One tools/call, from the gate to its result.
struct Job {
  Message message;
  const McpTool& tool;
  JailFiles files;
  std::unique_ptr<policy::Hearing> hearing;
  Cleanup listed;
  std::string stage = "waiting for approval";
  std::optional<JsonObject> result;
  Signal changed;

  Cancellation& cancellation() const { return *files.abandoned; }
  void cancel() {
    cancellation().cancel();
    changed.notify();
  }
};

Task<> await_verdict(std::shared_ptr<Job> job, std::optional<policy::Verdict>& verdict) {
  // Only destroying a hearing withdraws it, and that must not happen during a wait.
  while (!verdict && !job->cancellation().cancelled()) {
    if (const policy::Verdict* given = co_await job->hearing->wait(100ms)) verdict = *given;
  }
  job->hearing.reset();
}

Task<> record_result(const Job& job, const Json& result) {
  const session::Session& session = *job.files.session;
  const JsonArray& content = array_of(result, "content");
  const std::string text = content.empty() ? "" : text_of(content.front(), "text");
  return store::record_quietly(
      {session.facilities().store, session.sandbox().id},
      events::tool_result({.call = printable(shorten(to_text(job.message.id), 100)),
                           .tool = std::string(job.tool.name),
                           .bytes = std::ssize(text),
                           .text = printable(shorten(text, 300), "\n\t")}));
}

Task<> work(std::shared_ptr<Job> job) {
  std::optional<policy::Verdict> verdict;
  co_await await_verdict(job, verdict);
  if (!verdict || job->cancellation().cancelled()) co_return;
  if (verdict->allowed) {
    job->stage = "running";
    auto result = co_await job->tool.run(job->files, member(job->message.params, "arguments"));
    JsonObject shown = result ? std::move(*result) : text_result(result.error().message, true);
    co_await record_result(*job, shown);
    job->result = std::move(shown);
  } else {
    job->result = text_result(fmt::format("Paddock refused this call: {}.", verdict->why), true);
  }
  job->changed.notify();
}

// Destroying it cancels the job. A cancelled job gets no reply.
class JobBody final : public http::Body {
 public:
  JobBody(std::shared_ptr<Job> job, std::shared_ptr<Cancellation> abandoned, bool as_events)
      : job_(std::move(job)), abandoned_(std::move(abandoned)), as_events_(as_events) {
    watch_ = abandoned_->on_cancel([this] { job_->cancel(); });
  }
  JobBody(const JobBody&) = delete;
  ~JobBody() override {
    job_->listed = Cleanup();
    job_->cancel();
  }

  Task<Result<std::string_view>> read() override {
    std::optional<JsonObject>& result = job_->result;
    if (!result && !job_->cancellation().cancelled())
      co_await job_->changed.wait(as_events_ ? progress_interval : forever);
    if (answered_ || job_->cancellation().cancelled()) co_return std::string_view();
    if (result) {
      answered_ = true;
      co_return show(job_->message.reply(std::move(*result)));
    }
    const Json& token = job_->message.meta("progressToken");
    if (token.is_null()) co_return keep_alive_comment;
    const JsonObject params{
        {"progressToken", token}, {"progress", ++progress_}, {"message", job_->stage}};
    co_return show(
        JsonObject{{"jsonrpc", "2.0"}, {"method", "notifications/progress"}, {"params", params}});
  }

 private:
  std::string_view show(const Json& message) {
    text_ = as_events_ ? fmt::format("event: message\ndata: {}\n\n", to_text(message))
                       : to_text(message) + "\n";
    return text_;
  }

  std::shared_ptr<Job> job_;
  std::shared_ptr<Cancellation> abandoned_;
  bool as_events_;
  Cleanup watch_;
  std::int64_t progress_ = 0;
  bool answered_ = false;
  std::string text_;
};

// A session id only keeps one client's request ids apart from another's.
std::string key_of(const Call& call, const store::SandboxRecord& record, const Json& id) {
  return to_text(JsonArray{record.id, call.actor, call.request.headers.get("mcp-session-id"), id});
}

http::Response call_tool(Call& call, const store::SandboxRecord& record,
                         const Result<std::shared_ptr<session::Session>>& session,
                         Message message) {
  const std::string name = text_of(message.params, "name");
  const auto tool = std::ranges::find(mcp_tools(), name, &McpTool::name);
  if (tool == mcp_tools().end())
    return message.refuse(200, invalid_params, fmt::format("there is no tool \"{}\"", name));
  Json& arguments = message.params.as_object()["arguments"];
  if (arguments.is_null()) arguments = JsonObject();
  const auto failure = [&](const Error& error) {
    return json_response(message.reply(text_result(error.message, true)));
  };
  if (const Status valid = tool->check_arguments(arguments); !valid) return failure(valid.error());
  if (!session) return failure(session.error());
  if (!tool->is_offered((*session)->sandbox().profile))
    return failure(fail("that needs the browser preset"));

  // The gate sees the arguments as they were read, and so as they will be used.
  auto hearing = (*session)->gate().submit(
      {.name = name, .arguments = to_text(arguments), .id = to_text(message.id), .source = "api"});
  const std::string key = key_of(call, record, message.id);
  const JailFiles files{{*session}, std::make_shared<Cancellation>(), call.actor};
  const auto job = std::make_shared<Job>(std::move(message), *tool, files, std::move(hearing));
  const auto entry =
      call.backend.cancellers.emplace(key, [listed = job.get()] { listed->cancel(); });
  job->listed =
      Cleanup([&cancellers = call.backend.cancellers, entry] { cancellers.erase(entry); });
  call.facilities.loop.spawn(work(job));

  const bool as_events = wants_event_stream(call.request);
  http::Response response =
      event_stream_response(std::make_unique<JobBody>(job, call.request.abandoned, as_events));
  if (!as_events) response.headers.set("Content-Type", "application/json");
  return response;
}

Result<JsonObject> list_tools(const store::SandboxRecord& record) {
  ASSIGN(const auto sandbox, Sandbox::from(record));
  JsonArray tools;
  for (const McpTool& tool : mcp_tools()) {
    if (tool.is_offered(sandbox.profile) &&
        !policy::is_always_denied(sandbox.profile.tools, "", std::string(tool.name)))
      tools.push_back(tool.describe());
  }
  return JsonObject{{"tools", std::move(tools)}};
}

http::Response take_notification(Call& call, const store::SandboxRecord& record,
                                 const Message& message) {
  if (message.method == "notifications/cancelled") {
    const auto [first, last] = call.backend.cancellers.equal_range(
        key_of(call, record, member(message.params, "requestId")));
    for (auto each = first; each != last; ++each) each->second();
  }
  http::Response accepted;
  accepted.status = 202;
  return accepted;
}

RawReply post(Call& call) {
  CO_ASSIGN(const auto entry, co_await call.entry());
  const store::SandboxRecord record = entry->record();
  CO_ASSIGN(const std::string text,
            co_await http::read_whole(call.request.body.get(), max_message_bytes));
  Message message;
  if (auto refusal = message.read(call.request.headers, text)) co_return std::move(*refusal);
  if (message.id.is_null()) co_return take_notification(call, record, message);
  if (message.method == "tools/call") {
    const auto session = co_await call.lifecycle.starter.awake(entry);
    co_return call_tool(call, record, session, std::move(message));
  }
  if (message.method == "tools/list") {
    CO_ASSIGN(JsonObject tools, list_tools(record));
    co_return json_response(message.reply(std::move(tools)));
  }
  co_return message.answer_the_rest(fmt::format(
      "These tools work inside the sandbox {}. Its rules may refuse a call, or hold it until a "
      "person approves.",
      record.name));
}

// Older clients try to open a stream for the server's own messages, and to end their session.
RawReply only_post(Call& /*call*/) {
  http::Response response = error_response(fail(Fault::Invalid, "this MCP server takes only POST"));
  response.status = 405;
  response.headers.add("Allow", "POST");
  co_return response;
}

}  // namespace

Endpoints mcp_routes() {
  return {serve(routes::call_mcp, post), serve(routes::open_mcp_stream, only_post),
          serve(routes::end_mcp_session, only_post)};
}

}  // namespace paddock::api
