#include "approvals/announcer.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/encoding.h"
#include "base/files.h"
#include "base/log.h"
#include "base/process.h"
#include "base/secret.h"
#include "base/state_folder.h"
#include "contract/events/approvals.h"
#include "http/signatures.h"
#include "policy/url.h"

namespace paddock::approvals {
namespace {

constexpr size_t max_under_way = 16;
constexpr int webhook_tries = 3;
constexpr Duration webhook_timeout = 10s;
constexpr Duration last_patience = 10s;

Task<Status> run_command(Strings command, StringMap environment, std::string input,
                         Announcer::IsOpen is_open) {
  const Fd file(memfd_create("approval", MFD_CLOEXEC));
  if (!file) co_return os_error("cannot make its input");
  CO_TRY(write_all(file.get(), input));
  lseek(file.get(), 0, SEEK_SET);
  CO_ASSIGN(const pid_t child,
            spawn_clean(command[0], command, environment, {file.get(), -1, STDERR_FILENO}));
  AsyncFd process(Fd(static_cast<int>(syscall(SYS_pidfd_open, child, 0))));
  Status ended = co_await process.readable(1s);
  while (!ended && ended.error().kind == Fault::Timeout && is_open())
    ended = co_await process.readable(1s);
  if (!ended) ended = co_await process.readable(last_patience);
  if (!ended) kill(-child, SIGKILL);
  int status = 0;
  waitpid(child, &status, 0);
  if (!ended) co_return fail("it was killed, since its approval had closed");
  if (status == 0) co_return done;
  co_return fail("it ended with {}",
                 WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}

Result<Secret> read_key(const std::string& file) {
  ASSIGN(const std::string bytes, read_file(file, 4 * kib));
  ASSIGN(const std::string text, as_plain_text(bytes));
  const std::string_view key = trim(text);
  if (key.empty()) return fail("{} is empty", file);
  auto decoded = http::webhook_key(key);
  if (!decoded) return decoded.error().within(file);
  return decoded;
}

}  // namespace

void Announcer::announce(const Approval& approval, const IsOpen& is_open) {
  const config::Announcements& settings = config_.announcements;
  JsonObject view = contract::encode(approval.view());
  if (!settings.command.empty()) {
    StringMap environment{{"PATH", "/usr/local/bin:/usr/bin:/bin"},
                          {"HOME", home_folder()},
                          {"PADDOCK_APPROVAL", approval.id},
                          {"PADDOCK_SANDBOX", approval.asker.name},
                          {"PADDOCK_SUMMARY", approval.question.summary}};
    if (config_.is_service()) {
      environment["PADDOCK_OWNER"] = approval.asker.owner;
    } else {
      // With these the command can answer, and reach the desktop's notifications.
      environment["PADDOCK_HOME"] = environment_variable("PADDOCK_HOME");
      environment["XDG_RUNTIME_DIR"] = fmt::format("/run/user/{}", getuid());
    }
    loop_.spawn(deliver(commands_, is_open,
                        run_command(settings.command, environment, to_text(view) + "\n", is_open)));
  }
  if (settings.webhook.empty()) return;
  // A request's query and body stay on this machine.
  view.erase("details");
  view["type"] = events::approval_requested.name;
  view["text"] = fmt::format("Paddock: {} waits for approval {}", approval.asker.name, approval.id);
  loop_.spawn(deliver(webhooks_, is_open, post(settings, approval.id, to_text(view))));
}

Task<> Announcer::deliver(Lane& lane, IsOpen is_open, Task<Status> attempt) {
  while (lane.under_way >= max_under_way) {
    co_await lane.room.wait(1s);
    if (!is_open()) co_return;
  }
  ++lane.under_way;
  const Status outcome = co_await std::move(attempt);
  if (!outcome) log_line(outcome.error().within(lane.setting).message);
  --lane.under_way;
  lane.room.notify();
}

Task<Status> Announcer::post(config::Announcements settings, std::string id, std::string body) {
  CO_ASSIGN(const policy::Url url, policy::Url::parse(settings.webhook));
  Secret key;
  if (!settings.webhook_secret_file.empty()) {
    const auto read = [&] { return read_key(settings.webhook_secret_file); };
    CO_ASSIGN(key, co_await workers_.run(read));
  }
  http::Call call{.method = "POST",
                  .destination = {url.tls, url.endpoint.host, url.endpoint.port},
                  .target = url.target,
                  .body = std::move(body),
                  .timeout = webhook_timeout,
                  .tries = webhook_tries};
  call.headers.add("Content-Type", "application/json");
  http::sign_webhook(call.headers, key, id, now_ms() / 1000, call.body);
  CO_ASSIGN(const http::Reply reply, co_await client_.fetch(std::move(call)));
  if (reply.status / 100 != 2) co_return fail("it answered {}", reply.status);
  co_return done;
}

}  // namespace paddock::approvals
