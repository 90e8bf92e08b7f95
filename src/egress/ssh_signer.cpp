#include "egress/ssh_signer.h"

#include "base/unix_socket.h"
#include "egress/ssh_keys.h"
#include "egress/ssh_wire.h"

namespace paddock::egress {
namespace {

constexpr size_t max_reply = 256 * kib;
// Time for a person to touch a token or confirm a prompt.
constexpr Duration reply_timeout = 2min;

class KeySigner final : public SshSigner {
 public:
  explicit KeySigner(SshPrivateKey key) : key_(std::move(key)) {}

  Task<Result<Strings>> keys() override { co_return Strings(1, key_.blob()); }
  Task<Result<std::string>> sign(std::string /*key*/, std::string data,
                                 std::uint32_t flags) override {
    co_return key_.sign(data, flags);
  }

 private:
  SshPrivateKey key_;
};

class AgentSigner final : public SshSigner {
 public:
  AgentSigner(Fd socket, Cancellation& abandoned)
      : socket_(std::move(socket)), watch_(abandoned.on_cancel([this] { socket_.close(); })) {}

  // The reply, after its first byte.
  Task<Result<std::string>> ask(std::string message, char expected) {
    const std::string framed = ssh_strings({message});
    const Status sent = co_await socket_.write(framed, reply_timeout);
    if (!sent) co_return sent.error().within("your ssh-agent");
    const auto reply = co_await read_ssh_message(socket_, max_reply, reply_timeout);
    if (!reply) co_return reply.error().within("your ssh-agent");
    if (!reply->starts_with(expected)) co_return fail(Fault::Denied, "your ssh-agent declined");
    co_return reply->substr(1);
  }

  Task<Result<Strings>> keys() override {
    const std::string request(1, ssh_message::list);
    CO_ASSIGN(const std::string reply, co_await ask(request, ssh_message::listed));
    SshReader reader(reply);
    Strings blobs;
    for (std::uint32_t left = reader.number(); left > 0 && reader.ok(); --left) {
      blobs.emplace_back(reader.string());
      reader.string();  // the comment, often a path or an address of the user's
    }
    if (!reader.finished()) co_return fail("your ssh-agent sent an unreadable list of keys");
    co_return blobs;
  }

  Task<Result<std::string>> sign(std::string key, std::string data, std::uint32_t flags) override {
    const std::string request = ssh_message::sign + ssh_strings({key, data}) + ssh_number(flags);
    CO_ASSIGN(const std::string reply, co_await ask(request, ssh_message::signature));
    co_return std::string(SshReader(reply).string());
  }

 private:
  AsyncFd socket_;
  Cleanup watch_;
};

}  // namespace

bool names_agent_socket(std::string_view value) {
  return trim(value).starts_with('/') && !contains(trim(value), "\n");
}

Result<std::unique_ptr<SshSigner>> signer_for_key(std::string_view text) {
  ASSIGN(SshPrivateKey key, SshPrivateKey::parse(text));
  return std::make_unique<KeySigner>(std::move(key));
}

Task<Result<std::unique_ptr<SshSigner>>> signer_for_agent(std::string path, std::string binding,
                                                          Cancellation& abandoned) {
  auto socket = connect_unix(path);
  if (!socket) co_return socket.error().within("your ssh-agent");
  auto signer = std::make_unique<AgentSigner>(std::move(*socket), abandoned);
  if (!binding.empty()) {
    // Agents other than OpenSSH's decline the extension, and sign all the same.
    const auto bound = co_await signer->ask(binding, ssh_message::success);
    if (!bound && bound.error().kind != Fault::Denied) co_return bound.error();
  }
  co_return std::move(signer);
}

}  // namespace paddock::egress
