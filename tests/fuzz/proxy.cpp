// Whole messages, through the stages that look into them.

#include <sys/socket.h>

#include "base/crypto.h"
#include "base/unix_socket.h"
#include "egress/aws.h"
#include "egress/key_slots.h"
#include "egress/scrubbed_reply.h"
#include "egress/ssh_agent.h"
#include "egress/ssh_keys.h"
#include "egress/ssh_wire.h"
#include "fuzz/targets.h"
#include "http/codings.h"
#include "http/wire.h"
#include "llmproxy/routes.h"

namespace paddock::fuzz {
namespace {

using namespace std::string_literals;
using egress::ssh_strings;

constexpr std::string_view header_secret = "made-up-secret-0123456789";

std::shared_ptr<http::Stream> stream_reading(std::string_view input) {
  auto pair = make_socket_pair();
  require(static_cast<bool>(write_all(pair->write.get(), input.substr(0, 64 * kib))), "it is sent");
  shutdown(pair->write.get(), SHUT_WR);
  return std::make_shared<http::Stream>(std::move(pair->read));
}

Task<> scrub(std::string_view input, bool& sound) {
  const http::ReplyOptions options{1s};
  auto reply = co_await http::read_response(stream_reading(input), options);
  if (!reply) co_return;
  egress::Scrubber scrubber;
  scrubber.add(header_secret, "placeholder");
  auto scrubbed = co_await egress::scrub_reply(std::move(*reply), scrubber, "gzip");
  if (!scrubbed) co_return;
  for (const auto& [name, value] : scrubbed->headers)
    require(!contains(name, header_secret) && !contains(value, header_secret),
            "no field holds the secret");
  const auto body = co_await http::read_whole(scrubbed->body.get(), mib);
  // Across two of gRPC's or a WebSocket's messages, a secret's bytes are not that secret.
  const bool has_messages = scrubbed->status == 101 ||
                            contains(lower(scrubbed->headers.get("content-type")), "grpc") ||
                            contains(lower(scrubbed->headers.get("content-type")), "connect+");
  require(!body || has_messages || !contains(*body, header_secret), "the body holds no secret");
  sound = static_cast<bool>(body);
}

bool reply(std::string_view input) {
  bool sound = false;
  Loop().run(scrub(input, sound));
  return sound;
}

Strings reply_seeds() {
  const std::string start = "HTTP/1.1 200 OK\r\n";
  const std::string size(1, static_cast<char>(header_secret.size()));
  // A zstd frame with one block that is stored as it is.
  const std::string zstd = "\x28\xb5\x2f\xfd\x20" + size + "\xc9\0\0"s + std::string(header_secret);
  return {
      fmt::format("HTTP/1.1 100 Continue\r\n\r\n{0}Echo: {1}\r\nTransfer-Encoding: "
                  "chunked\r\n\r\n19\r\n{1}\r\n0\r\nLate: {1}\r\n\r\n",
                  start, header_secret),
      start + "Content-Type: application/grpc\r\n\r\n\0\0\0\0"s + size + std::string(header_secret),
      fmt::format("{}Content-Encoding: zstd\r\nContent-Length: {}\r\n\r\n{}", start, zstd.size(),
                  zstd),
      start + "Content-Encoding: gzip\r\n\r\n\x1f\x8b\x08\0\0\0\0\0\0\x03\x03\0\0\0\0\0\0\0\0\0"s};
}

Task<> look_for_keys(std::string_view input, const egress::BodyHasher& hasher, bool& sound) {
  auto next = co_await http::read_request(stream_reading(input), 1s, 1s);
  if (!next) co_return;
  std::optional<http::IncomingRequest>& incoming = *next;
  if (!incoming) co_return;
  http::Request& request = incoming->request;
  llmproxy::route_of(request, {});
  egress::HeldCredential held;
  held.placeholders = {"paddock-given", "paddock-plain"};
  held.rules.cookie = "session";
  const std::string target = request.target;
  egress::visit_key_slots(request, {{"key", &held}}, [&](const egress::KeySlot& slot) {
    sound = slot.with_secret(held.placeholders, header_secret) || sound;
  });
  require(request.target == target, "a slot that is left alone stays as it was");
  if (!egress::aws_key_id_of(request)) co_return;
  const http::AwsKeys keys{"REAL", Secret(header_secret)};
  const auto signatures = co_await egress::sign_again(request, keys, hasher);
  for (const auto& [name, value] : request.headers)
    require(value.find_first_of("\r\n") == std::string::npos, "a field is one line");
  sound = signatures || sound;
}

bool keys(std::string_view input) {
  Loop loop;
  Workers workers(loop, 1);
  bool sound = false;
  const egress::BodyHasher hasher(workers);
  loop.run(look_for_keys(input, hasher, sound));
  return sound;
}

Strings keys_seeds() {
  const std::string scope = "ID/20300101/eu-west-1/s3/aws4_request";
  return {
      "POST /v1/responses/r/cancel?a=1&key=paddock-given HTTP/1.1\r\nHost: a\r\nCookie: a=1; "
      "session=paddock-plain\r\nAuthorization: Basic " +
          base64_encode("me:paddock-given") + "\r\n\r\n",
      "PUT /a%20b HTTP/1.1\r\nHost: a\r\nContent-Length: 1\r\nAuthorization: AWS4-HMAC-SHA256 "
      "Credential=" +
          scope + ", SignedHeaders=content-length;host, Signature=0\r\n\r\nx",
      "GET /?X-Amz-Algorithm=AWS4-HMAC-SHA256&X-Amz-Credential=" + percent_encode(scope) +
          "&X-Amz-Date=20200101T000000Z&X-Amz-Expires=60&X-Amz-SignedHeaders=host"
          "&X-Amz-Signature=0 HTTP/1.1\r\nHost: a\r\n\r\n"};
}

// An Ed25519 key as PEM, whose 32 bytes are all `byte`.
std::string made_up_key(char byte) {
  const std::string der = "\x30\x2e\x02\x01\0\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20"s;
  return fmt::format("-----BEGIN {0}-----\n{1}\n-----END {0}-----\n", "PRIVATE KEY",
                     base64_encode(der + std::string(32, byte)));
}

const egress::SshPrivateKey& host_key() {
  static const egress::SshPrivateKey key = *egress::SshPrivateKey::parse(made_up_key('h'));
  return key;
}

struct OneHost final : egress::SshSandbox {
  const std::vector<egress::SshCredential>& credentials() const override { return all; }
  bool may_reach(const policy::Endpoint& /*endpoint*/) const override { return true; }
  Task<Result<std::unique_ptr<egress::SshSigner>>> open(std::string /*name*/,
                                                        std::string /*binding*/) override {
    co_return egress::signer_for_key(made_up_key('u'));
  }
  Task<Status> record_use(policy::Endpoint /*endpoint*/,
                          events::CredentialUse /*details*/) override {
    ++uses;
    co_return done;
  }
  Task<> record_refusal(policy::Endpoint /*endpoint*/, egress::Refusal /*refusal*/) override {
    co_return;
  }

  std::vector<egress::SshCredential> all{{"key", {{{"git.example", 22}, host_key().blob()}}}};
  size_t uses = 0;
};

Task<> ask_agent(std::string_view input, size_t& signatures) {
  OneHost sandbox;
  egress::SshAgent agent(sandbox);
  egress::SshReader reader(input);
  for (std::string_view message; !(message = reader.string()).empty();) {
    const std::string answer = co_await agent.answer(std::string(message));
    if (!answer.starts_with(egress::ssh_message::signature)) continue;
    require(++signatures == sandbox.uses, "each signature is recorded");
    require(contains(message, ssh_strings({"session"})) && contains(message, "ssh-connection"),
            "only a login to the bound session is signed");
  }
}

bool ssh_agent(std::string_view input) {
  size_t signatures = 0;
  Loop().run(ask_agent(input, signatures));
  return signatures > 0;
}

Strings ssh_agent_seeds() {
  const std::string key = egress::SshPrivateKey::parse(made_up_key('u'))->blob();
  const std::string binding = egress::ssh_message::extension +
                              ssh_strings({"session-bind@openssh.com", host_key().blob(), "session",
                                           *host_key().sign("session", 0)}) +
                              '\0';
  const std::string login = ssh_strings({"session"}) + '\x32' +
                            ssh_strings({"git", "ssh-connection", "publickey"}) + '\1' +
                            ssh_strings({"ssh-ed25519", key});
  return {ssh_strings({binding, std::string(1, egress::ssh_message::list),
                       egress::ssh_message::sign + ssh_strings({key, login, ""})})};
}

// The input is a private key's file, and then the bytes inside OpenSSH's armour.
bool ssh_key(std::string_view input) {
  const std::string armoured = fmt::format("-----BEGIN {0}-----\n{1}\n-----END {0}-----\n",
                                           "OPENSSH PRIVATE KEY", base64_encode(input));
  auto key = egress::SshPrivateKey::parse(input);
  if (!key) key = egress::SshPrivateKey::parse(armoured);
  const auto signature = key ? key->sign("text", egress::ssh_rsa_sha256) : key.error();
  if (!signature) return false;
  require(!egress::verify_ssh_signature(key->blob(), *signature, "other text"),
          "a signature fits one text");
  return egress::verify_ssh_signature(key->blob(), *signature, "text");
}

Strings ssh_key_seeds() {
  const std::string& blob = host_key().blob();
  const std::string open = blob.substr(blob.size() - 32);
  const std::string hidden =
      "samesame" + blob + ssh_strings({std::string(32, 'h') + open, "notes"});
  return {made_up_key('h'), "openssh-key-v1\0"s + ssh_strings({"none", "none", ""}) + "\0\0\0\1"s +
                                ssh_strings({blob, hidden})};
}

}  // namespace

std::vector<Target> proxy_targets() {
  return {{"reply", reply, reply_seeds},
          {"keys", keys, keys_seeds},
          {"ssh-agent", ssh_agent, ssh_agent_seeds},
          {"ssh-key", ssh_key, ssh_key_seeds}};
}

}  // namespace paddock::fuzz
