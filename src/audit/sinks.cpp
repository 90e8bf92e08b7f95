#include "audit/sinks.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstring>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/files.h"
#include "base/secret.h"
#include "config/daemon_config.h"
#include "http/client.h"
#include "policy/url.h"

namespace paddock::audit {
namespace {

using Lines = std::vector<store::Line>;

std::string joined(const Lines& lines) {
  std::string text;
  for (const store::Line& line : lines) text.append(line.json).push_back('\n');
  return text;
}

// The file is opened each time, so it can be rotated by renaming it.
Status append_to_file(const std::string& path, const Lines& lines) {
  ASSIGN(const Fd file,
         open_file(path, O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK, 0600));
  struct stat info{};
  if (fstat(file.get(), &info) != 0 || !S_ISREG(info.st_mode))
    return fail("{} is not a regular file", path);
  // A line that a crash has cut short must not spoil the next.
  char last = '\n';
  if (info.st_size > 0) ignore(pread(file.get(), &last, 1, info.st_size - 1));
  if (const Status written = write_all(file.get(), (last == '\n' ? "" : "\n") + joined(lines));
      !written) {
    ignore(ftruncate(file.get(), info.st_size));
    return written.error().within(path);
  }
  if (fdatasync(file.get()) != 0) return os_error("cannot write {}", path);
  if (info.st_size > 0) return done;
  if (const auto folder = open_file(parent_of(path), O_RDONLY)) fsync(folder->get());
  return done;
}

// An entry that is too large for a datagram goes as a sealed memory file.
Status send_as_file(int socket, const std::string& entry) {
  const Fd file(memfd_create("journal", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!file) return os_error("cannot make a memory file");
  TRY(write_all(file.get(), entry));
  if (fcntl(file.get(), F_ADD_SEALS, F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE) != 0)
    return os_error("cannot seal a memory file");
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr message{};
  message.msg_control = control.data();
  message.msg_controllen = control.size();
  auto* header = reinterpret_cast<cmsghdr*>(control.data());
  header->cmsg_level = SOL_SOCKET;
  header->cmsg_type = SCM_RIGHTS;
  header->cmsg_len = CMSG_LEN(sizeof(int));
  const int number = file.get();
  std::memcpy(CMSG_DATA(header), &number, sizeof number);
  if (sendmsg(socket, &message, MSG_NOSIGNAL) < 0) return os_error("cannot send an entry");
  return done;
}

Status send_to_journal(const std::string& path, const Lines& lines) {
  sockaddr_un address{AF_UNIX, {}};
  if (path.size() >= sizeof address.sun_path) return fail("{} is too long for a socket", path);
  path.copy(address.sun_path, path.size());
  const Fd journal(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  const timeval patience{5, 0};
  if (!journal ||
      setsockopt(journal.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) != 0 ||
      connect(journal.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    return os_error("cannot reach {}", path);
  }
  for (const store::Line& line : lines) {
    // No value holds a line break, so none needs the protocol's binary form.
    const std::string entry = fmt::format(
        "SYSLOG_IDENTIFIER=paddock-audit\nPRIORITY=6\nPADDOCK_SANDBOX={}\nPADDOCK_KIND={}\n"
        "MESSAGE={}\n",
        printable(line.sandbox), printable(line.kind), line.json);
    if (send(journal.get(), entry.data(), entry.size(), MSG_NOSIGNAL) >= 0) continue;
    if (errno != EMSGSIZE && errno != ENOBUFS) return os_error("cannot send to {}", path);
    TRY(send_as_file(journal.get(), entry));
  }
  return done;
}

// It has its own thread, so that a disk or a journal that hangs holds up nothing else.
class LocalSink final : public Sink {
 public:
  using Write = Status (*)(const std::string&, const Lines&);
  LocalSink(Loop& loop, const std::string& setting, const std::string& path, Write write)
      : Sink(setting, setting + ":" + path), path_(path), write_(write), thread_(loop, 1) {}

  Task<Status> deliver(const Lines& lines) override {
    return thread_.run([this, &lines] { return write_(path_, lines); });
  }

 private:
  std::string path_;
  Write write_;
  Workers thread_;
};

Result<Secret> read_token(const std::string& file) {
  if (file.empty()) return Secret();
  ASSIGN(const std::string bytes, read_file(file, 16 * kib));
  ASSIGN(const std::string text, as_plain_text(bytes));
  const std::string_view token = trim(text);
  if (token.empty() || printable(token) != token)
    return fail("{} must hold the token alone, on one line", file);
  return Secret(token);
}

class Collector final : public Sink {
 public:
  // A URL may hold a secret, so the database gets only its hash.
  Collector(const Facilities& facilities, const config::AuditSinks& settings)
      : Sink("collector", "collector:" + hex(sha256({settings.collector}))),
        facilities_(facilities),
        settings_(settings) {}

  Task<Status> deliver(const Lines& lines) override {
    const auto load = [this] { return read_token(settings_.collector_token_file); };
    CO_ASSIGN(const Secret token, co_await facilities_.workers.run(load));
    CO_ASSIGN(const policy::Url url, policy::Url::parse(settings_.collector));
    // One try, since the shipper comes back until the lines have arrived.
    http::Call call{.method = "POST",
                    .destination = {url.tls, url.endpoint.host, url.endpoint.port},
                    .target = url.target,
                    .body = joined(lines),
                    .timeout = 30s};
    call.headers.add("Content-Type", "application/x-ndjson");
    if (!token.empty()) call.headers.add("Authorization", fmt::format("Bearer {}", token.reveal()));
    CO_ASSIGN(const http::Reply reply, co_await facilities_.client.fetch(std::move(call)));
    if (reply.status / 100 == 2) co_return done;
    co_return fail("it answered {}", reply.status);
  }

 private:
  const Facilities& facilities_;
  config::AuditSinks settings_;
};

}  // namespace

std::string heads_path(const Facilities& facilities) {
  const std::string& named = facilities.config.audit.sinks.heads;
  return named.empty() ? join_path(facilities.state.path(), store::heads_file) : named;
}

std::unique_ptr<Sink> heads_sink(const Facilities& facilities) {
  return std::make_unique<LocalSink>(facilities.loop, "heads", heads_path(facilities),
                                     append_to_file);
}

std::vector<std::unique_ptr<Sink>> event_sinks(const Facilities& facilities) {
  const config::AuditSinks& settings = facilities.config.audit.sinks;
  std::vector<std::unique_ptr<Sink>> sinks;
  if (!settings.file.empty())
    sinks.push_back(
        std::make_unique<LocalSink>(facilities.loop, "file", settings.file, append_to_file));
  if (!settings.journald.empty()) {
    sinks.push_back(std::make_unique<LocalSink>(facilities.loop, "journald", settings.journald,
                                                send_to_journal));
  }
  if (!settings.collector.empty())
    sinks.push_back(std::make_unique<Collector>(facilities, settings));
  return sinks;
}

}  // namespace paddock::audit
