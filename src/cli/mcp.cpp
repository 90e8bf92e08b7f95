// Carries MCP between stdio and the daemon's server for one sandbox, and keeps that sandbox
// running.

#include <sys/signalfd.h>
#include <unistd.h>

#include <csignal>

#include "base/crypto.h"
#include "base/process.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/run.h"
#include "http/sse.h"

namespace paddock::cli {
namespace {

constexpr size_t max_message_bytes = 16 * mib;
constexpr Duration last_replies_time = 1s;
constexpr int max_reconnections = 150;
constexpr int internal_error = -32603;

Strings idle_command() {
  return {"/bin/sleep", "infinity"};
}

void emit(std::string_view message) {
  // A client that has stopped reading also closes stdin, or is gone with it.
  ignore(write_all(STDOUT_FILENO, fmt::format("{}\n", trim(message))));
}

void emit_error(const Json& id, const Error& error) {
  const JsonObject details{{"code", internal_error}, {"message", printable(error.message)}};
  emit(to_text(JsonObject{{"jsonrpc", "2.0"}, {"id", id}, {"error", details}}));
}

class Bridge {
 public:
  Bridge(Client& client, const contract::Sandbox& sandbox, bool is_new, Fd signals)
      : client_(client),
        id_(sandbox.id),
        is_unused_(is_new),
        signals_(std::move(signals)),
        reader_(client.loop(), 1) {}

  Task<Status> run() {
    client_.loop().spawn(read_input());
    client_.loop().spawn(await_signal());
    while (!outcome_) co_await changed_.wait();
    while (starting_) co_await changed_.wait();
    if (is_unused_) {
      ignore(co_await client_.call(routes::remove_sandbox(id_)));
    } else if (holding_) {
      const contract::Stop patience{.grace_ms = 1000};
      ignore(co_await client_.call(routes::stop_sandbox(id_, patience)));
    }
    co_return outcome_.value_or(done);
  }

 private:
  void end(Status outcome) {
    if (!outcome_) outcome_ = std::move(outcome);
    changed_.notify();
  }

  Task<> await_signal() {
    signalfd_siginfo signal{};
    ignore(co_await signals_.read(reinterpret_cast<char*>(&signal), sizeof signal));
    end(done);
  }

  Task<> read_input() {
    Status outcome = co_await take_lines();
    const auto deadline = std::chrono::steady_clock::now() + last_replies_time;
    while (under_way_ > 0 && std::chrono::steady_clock::now() < deadline)
      co_await changed_.wait(last_replies_time / 10);
    end(std::move(outcome));
  }

  Task<Status> take_lines() {
    std::string buffer(64 * kib, '\0');
    const auto read = [&] { return read_some(STDIN_FILENO, buffer.data(), buffer.size()); };
    std::string line;
    for (;;) {
      CO_ASSIGN(const size_t count, co_await reader_.run(read));
      if (count == 0) co_return co_await take(line);
      for (std::string_view rest(buffer.data(), count); !rest.empty();) {
        const size_t end = rest.find('\n');
        if (line.size() <= max_message_bytes) line += rest.substr(0, end);
        if (end == std::string_view::npos) break;
        rest.remove_prefix(end + 1);
        CO_TRY(co_await take(line));
        line.clear();
      }
    }
  }

  // Each message is with the daemon before the next is sent, so that none overtakes another.
  Task<Status> take(const std::string& line) {
    if (trim(line).empty() || outcome_) co_return done;
    if (line.size() > max_message_bytes) {
      emit_error(Json(), fail("a message has at most {}", format_size(max_message_bytes)));
      co_return done;
    }
    const auto parsed = parse_json(line);
    const Json message = parsed ? *parsed : Json();
    const Json& id = member(message, "id");
    // Some clients start a second server only to ask for its revisions.
    if (!was_running_ && text_of(message, "method") != "server/discover") {
      starting_ = true;
      Status running = co_await ensure_running();
      starting_ = false;
      changed_.notify();
      if (!running && !id.is_null()) emit_error(id, running.error());
      if (!running) co_return running;
      was_running_ = true;
    }
    auto response = co_await post(line);
    if (response) {
      ++under_way_;
      client_.loop().spawn(relay(id, std::move(*response)));
    } else if (!id.is_null()) {
      emit_error(id, response.error());
    }
    co_return done;
  }

  Task<Result<http::Response>> post(const std::string& line) {
    http::Request request = request_for(routes::call_mcp(id_).uploading(line));
    request.headers.add("Accept", "application/json, text/event-stream");
    request.headers.add("Mcp-Session-Id", session_);

    return client_.perform(std::move(request));
  }

  Task<> relay(Json id, http::Response response) {
    const Status relayed = co_await pass_on(response);
    if (!relayed && !id.is_null()) emit_error(id, relayed.error());
    --under_way_;
    changed_.notify();
  }

  static Task<Status> pass_on(http::Response& response) {
    if (response.headers.get("content-type") != "text/event-stream") {
      CO_ASSIGN(const std::string text,
                co_await http::read_whole(response.body.get(), max_message_bytes));
      if (text.empty()) co_return done;
      CO_ASSIGN(const Json reply, parse_json(text));
      if (member(reply, "jsonrpc").is_null()) {
        CO_ASSIGN(const auto failure, contract::decode<contract::Failure>(reply));
        co_return fail("{}", failure.error.message);
      }
      emit(text);
      co_return done;
    }
    for (http::SseSplitter splitter;;) {
      CO_ASSIGN(const std::string_view bytes, co_await response.body->read());
      if (bytes.empty()) co_return done;
      splitter.feed(bytes);
      while (const auto event = splitter.next()) {
        if (!event->data.empty()) emit(event->data);
      }
    }
  }

  // Only once: if the jail ends later, a person or a limit has ended it.
  Task<Status> ensure_running() {
    CO_ASSIGN(const auto sandbox, co_await client_.call(routes::get_sandbox(id_)));
    if (sandbox.state == "running") co_return done;
    const Strings command = idle_command();
    CO_ASSIGN(http::Response output, co_await start_held(client_, sandbox, command, is_unused_));
    is_unused_ = false;
    holding_ = true;
    client_.loop().spawn(hold(std::move(output)));
    co_return done;
  }

  // The jail lasts as long as this connection, so it ends even if this process is killed.
  Task<> hold(http::Response output) {
    for (;;) {
      const auto bytes = co_await output.body->read();
      if (bytes && bytes->empty()) break;
      if (bytes) continue;
      auto resumed = co_await reconnect();
      if (!resumed) break;
      output = std::move(*resumed);
    }
    holding_ = false;
  }

  // The daemon is being restarted, and its jails go on.
  Task<Result<http::Response>> reconnect() {
    const contract::OutputQuery as_owner{.own = true};
    for (int attempt = 1;; ++attempt) {
      co_await sleep_for(200ms);
      auto output =
          co_await client_.send(routes::read_output(id_, contract::main_command, as_owner));
      if (output || output.error().kind != Fault::Unreachable || attempt == max_reconnections)
        co_return output;
    }
  }

  Client& client_;
  std::string id_;
  std::string session_ = hex(random_bytes(16));
  bool is_unused_;  // it was created here, and has never run
  bool was_running_ = false;
  bool starting_ = false;
  bool holding_ = false;
  size_t under_way_ = 0;
  std::optional<Status> outcome_;
  Signal changed_;
  AsyncFd signals_;
  Workers reader_;
};

Task<Result<contract::SandboxWithProfile>> find_or_create(Client& client,
                                                          const SandboxOptions& options) {
  if (options.name.empty()) {
    const std::string program = idle_command().front();
    co_return co_await create_sandbox(client, options, program);
  }
  if (!options.profile.named.empty() || !options.project.empty() || options.remove_on_exit)
    co_return fail("-p, --project and --rm are for a new sandbox; leave out the name");
  if (!options.profile.rules.empty()) {
    const contract::AllowRules rules{options.profile.rules};
    CO_TRY(co_await client.call(routes::allow(options.name, rules)));
  }
  co_return co_await client.call(routes::get_sandbox(options.name));
}

Outcome serve_mcp(Client& client, const SandboxOptions& options) {
  CO_ASSIGN(Fd signals, catch_signals({SIGTERM, SIGINT, SIGHUP}));
  CO_ASSIGN(const auto sandbox, co_await find_or_create(client, options));
  say(fmt::format("serving MCP on stdio for the sandbox {}", sandbox.name));
  Bridge bridge(client, sandbox, options.name.empty(), std::move(signals));
  const Status outcome = co_await bridge.run();
  if (!outcome) say(outcome.error().message);
  // A thread may still be waiting on stdin, so nothing is destroyed.
  _exit(outcome ? 0 : exit_own_failure);
}

}  // namespace

Command mcp_command() {
  const auto options = std::make_shared<SandboxOptions>();
  return {
      .name = "mcp",
      .summary = "Give an MCP client, on stdio, tools inside a sandbox",
      .parameters = {optional_sandbox_argument(&options->name,
                                               "The sandbox (default: a new one for this project)"),
                     profile_flag(&options->profile.named, "Add a profile to a new one"),
                     allow_flag(&options->profile.rules),
                     Parameter{"--project", &options->project,
                               "The folder that a new one may write"}
                         .offers(Offer::Folders),
                     Parameter{"--rm", &options->remove_on_exit, "Delete a new one afterwards"}},
      .action = with_daemon(serve_mcp, options)};
}

}  // namespace paddock::cli
