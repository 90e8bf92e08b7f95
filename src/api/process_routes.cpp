#include <csignal>

#include "api/call.h"
#include "api/event_stream.h"
#include "operations/rotation.h"

namespace paddock::api {
namespace {

using boost::json::kind;
using Fields = std::vector<Call::Field>;
using ProcessPtr = std::shared_ptr<session::Process>;

Fields run_fields() {
  return {{"command", kind::array}, {"folder", kind::string},   {"environment", kind::object},
          {"umask", kind::int64},   {"terminal", kind::object}, {"merge_stderr", kind::bool_},
          {"attach", kind::bool_}};
}

jail::WindowSize window_of(const Json& json) {
  const auto side = [&](std::string_view name, std::int64_t otherwise) {
    const std::int64_t value = number_of(json, name);
    return static_cast<std::uint16_t>(value > 0 && value <= 0xFFFF ? value : otherwise);
  };
  return {side("rows", 24), side("columns", 80)};
}

RunRequest run_request_of(const Json& body) {
  RunRequest request{strings_of(body, "command"), text_of(body, "folder"),
                     string_map_of(body, "environment")};
  request.umask = static_cast<std::uint32_t>(number_of(body, "umask", 022)) & 0777U;
  if (const Json& terminal = member(body, "terminal"); terminal.is_object()) {
    request.terminal = window_of(terminal);
  }
  request.merge_stderr = flag_of(body, "merge_stderr");
  request.attach = flag_of(body, "attach");
  request.setup = flag_of(body, "setup");
  request.publish = strings_of(body, "publish");
  request.git = string_map_of(body, "git");
  return request;
}

plan::Secrets secrets_of(const Json& body) {
  plan::Secrets secrets;
  for (const auto& [name, value] : string_map_of(body, "secrets")) secrets[name] = Secret(value);
  return secrets;
}

Result<http::Response> output_response(const Call& call, session::Process& process, bool as_owner) {
  ASSIGN(const std::uint64_t out, call.number("stdout", 0));
  ASSIGN(const std::uint64_t err, call.number("stderr", 0));
  ASSIGN(auto frames, process.view(call.request.abandoned, as_owner, {0, out, err}));
  http::Response response;
  if (wants_event_stream(call.request)) {
    response = event_stream_response(frames_as_events(std::move(frames)));
  } else {
    response.headers.add("Content-Type", http::frames_content_type);
    response.body = std::move(frames);
  }
  response.headers.add("Paddock-Process", std::to_string(process.id()));
  response.headers.add("Paddock-Terminal", process.has_terminal() ? "1" : "0");
  return response;
}

Result<http::Response> started_response(const Call& call, session::Process& process, bool attach) {
  if (attach) return output_response(call, process, true);
  return json_response(
      JsonObject{{"process", process.id()}, {"notices", to_json(process.notices())}});
}

// A client that names the id need not wait for the store with each key that it types. That also
// finds a sandbox which went with its jail, until its client has had its output.
Task<Result<supervisor::EntryPtr>> entry_with_processes(const Call& call) {
  const supervisor::EntryPtr known = call.lifecycle.registry.in_use(call.parameters[0]);
  if (known && known->record().owner == call.owner && call.may_touch(known->record().name))
    co_return known;
  co_return co_await call.entry();
}

Task<Result<ProcessPtr>> find_process(const Call& call) {
  const std::int64_t id = parse_number(call.parameters[1]).value_or(0);
  CO_ASSIGN(const auto entry, co_await entry_with_processes(call));
  // A server's input is the gate's alone.
  if (entry->session && entry->record().companion() == nullptr) {
    if (auto found = entry->session->commands().find(id)) co_return found;
  }
  co_return fail(Fault::NotFound, "that command of {} is not running", entry->record().name);
}

Reply start(Call& call) {
  Fields fields = run_fields();
  fields.insert(fields.end(), {{"secrets", kind::object},
                               {"git", kind::object},
                               {"publish", kind::array},
                               {"setup", kind::bool_}});
  CO_ASSIGN(const Json body, co_await call.json(fields));
  CO_ASSIGN(const auto entry, co_await call.entry());
  const RunRequest request = run_request_of(body);
  // The command and its PATH choose which of the user's programs the jail gets to see.
  if (!call.facilities.config.is_service() &&
      (!request.arguments.empty() || request.environment.contains("PATH") ||
       !request.publish.empty() || request.setup)) {
    CO_TRY(call.require("admin", "a start with a command, a PATH, publish or setup"));
  }
  CO_ASSIGN(const auto process,
            co_await call.lifecycle.starter.start(entry, request, secrets_of(body)));
  co_return started_response(call, *process, request.attach);
}

Reply exec(Call& call) {
  const Fields fields = run_fields();
  CO_ASSIGN(const Json body, co_await call.json(fields));
  CO_ASSIGN(const auto session, co_await call.awake());
  const RunRequest request = run_request_of(body);
  CO_ASSIGN(const auto process, co_await session->exec(request));
  co_return started_response(call, *process, request.attach);
}

Reply secrets(Call& call) {
  const Fields fields{{"secrets", kind::object}};
  CO_ASSIGN(const Json body, co_await call.json(fields));
  CO_ASSIGN(const auto entry, co_await call.entry());
  CO_TRY(operations::resend_secrets(*entry, secrets_of(body)));
  co_return empty_response();
}

Reply rotate(Call& call) {
  const Fields fields{{"credentials", kind::array}, {"secrets", kind::object}};
  CO_ASSIGN(const Json body, co_await call.json(fields));
  CO_ASSIGN(const auto entry, co_await call.entry());
  const Strings names = strings_of(body, "credentials");
  CO_ASSIGN(const Strings notices,
            co_await operations::rotate(call.lifecycle.registry, entry, names, secrets_of(body)));
  co_return json_response(JsonObject{{"notices", to_json(notices)}});
}

Reply revoke(Call& call) {
  const Fields fields{{"credentials", kind::array}};
  CO_ASSIGN(const Json body, co_await call.json(fields));
  CO_ASSIGN(const auto entry, co_await call.entry());
  CO_TRY(co_await operations::revoke(entry, strings_of(body, "credentials")));
  co_return empty_response();
}

Reply output(Call& call) {
  CO_ASSIGN(const auto process, co_await find_process(call));
  CO_ASSIGN(const std::int64_t own, call.number("own", 0));
  if (own != 0) CO_TRY(call.require("run", "owning a command"));
  co_return output_response(call, *process, own != 0);
}

Reply input(Call& call) {
  CO_ASSIGN(const auto process, co_await find_process(call));
  CO_ASSIGN(std::string bytes, co_await http::read_whole(call.request.body.get(), mib));
  CO_ASSIGN(const std::int64_t named, call.number("at", -1));
  const auto at = named < 0 ? std::nullopt : std::optional<std::uint64_t>(named);
  CO_ASSIGN(const std::uint64_t offset, co_await process->write_input(std::move(bytes), at));
  co_return json_response(JsonObject{{"offset", offset}});
}

Reply close(Call& call) {
  const Fields fields{{"stream", kind::int64}};
  CO_ASSIGN(const Json body, co_await call.json(fields));
  CO_ASSIGN(const auto process, co_await find_process(call));
  const std::int64_t stream = number_of(body, "stream", -1);
  if (stream < 0 || stream > 2) co_return fail(Fault::Invalid, "the stream is 0, 1 or 2");
  process->close_stream(static_cast<size_t>(stream));
  co_return empty_response();
}

Reply signal(Call& call) {
  const Fields fields{{"signal", kind::int64}, {"group", kind::bool_}};
  CO_ASSIGN(const Json body, co_await call.json(fields));
  CO_ASSIGN(const auto process, co_await find_process(call));
  const std::int64_t number = number_of(body, "signal");
  if (number < 1 || number >= NSIG) co_return fail(Fault::Invalid, "that is not a signal's number");
  process->signal(static_cast<int>(number), flag_of(body, "group"));
  co_return empty_response();
}

Reply resize(Call& call) {
  const Fields fields{{"rows", kind::int64}, {"columns", kind::int64}};
  CO_ASSIGN(const Json body, co_await call.json(fields));
  CO_ASSIGN(const auto process, co_await find_process(call));
  process->resize(window_of(body));
  co_return empty_response();
}

Reply detach(Call& call) {
  CO_ASSIGN(const auto process, co_await find_process(call));
  process->detach();
  co_return empty_response();
}

}  // namespace

std::vector<Route> process_routes() {
  return {{"POST", "/v1/sandboxes/*/start", start},
          {"POST", "/v1/sandboxes/*/exec", exec},
          {"PUT", "/v1/sandboxes/*/secrets", secrets},
          {"POST", "/v1/sandboxes/*/rotate", rotate},
          {"POST", "/v1/sandboxes/*/revoke", revoke},
          {"GET", "/v1/sandboxes/*/processes/*/output", output},
          {"POST", "/v1/sandboxes/*/processes/*/input", input},
          {"POST", "/v1/sandboxes/*/processes/*/close", close},
          {"POST", "/v1/sandboxes/*/processes/*/signal", signal},
          {"POST", "/v1/sandboxes/*/processes/*/resize", resize},
          {"POST", "/v1/sandboxes/*/processes/*/detach", detach}};
}

}  // namespace paddock::api
