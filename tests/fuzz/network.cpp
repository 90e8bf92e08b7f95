// What a jail or a server sends.

#include <openssl/ssl.h>
#include <sys/socket.h>

#include "base/crypto.h"
#include "base/unix_socket.h"
#include "e2b/envelopes.h"
#include "egress/dns.h"
#include "egress/push_protocol.h"
#include "egress/scrubber.h"
#include "egress/ssh_hosts.h"
#include "egress/ssh_keys.h"
#include "egress/ssh_wire.h"
#include "fuzz/support.h"
#include "fuzz/targets.h"
#include "http/client_hello.h"
#include "http/frames.h"
#include "http/sse.h"
#include "http/websocket.h"
#include "http/websocket_frames.h"
#include "http/wire.h"

namespace paddock::fuzz {
namespace {

using namespace std::string_literals;

bool dns(std::string_view input) {
  const auto question = egress::parse_question(input);
  if (!question) return false;
  const std::string reply =
      egress::make_answer(*question, egress::DnsCode::Ok, Address::from_v4(1));
  require(reply.starts_with(input.substr(0, 2)), "an answer has its question's id");
  require(reply.size() <= input.size() + 16, "an answer adds one record at most");
  const auto normal = policy::normalize_host(question->name);
  require(question->name.empty() || (normal && *normal == question->name), "a name is normalised");
  return true;
}

Strings dns_seeds() {
  return {
      "\x12\x34\x01\x00\x00\x01\0\0\0\0\0\0\x03pkg\x07"
      "Example\0\0\x01\0\x01"s};
}

bool hello(std::string_view input) {
  const auto name = http::server_name_in_hello(input);
  if (!name || !*name) return false;
  const auto later = http::server_name_in_hello(std::string(input) + "more");
  require(later && *later == *name, "later bytes do not change the name");
  return true;
}

Strings hello_seeds() {
  SSL_CTX* context = SSL_CTX_new(TLS_client_method());
  const http::SslPtr ssl(SSL_new(context));
  SSL_CTX_free(context);
  BIO* sent = BIO_new(BIO_s_mem());
  SSL_set_bio(ssl.get(), BIO_new(BIO_s_mem()), sent);
  SSL_set_tlsext_host_name(ssl.get(), "pkg.example");
  SSL_connect(ssl.get());
  char* bytes = nullptr;
  const long size = BIO_get_mem_data(sent, &bytes);
  return {std::string(bytes, size)};
}

Strings events_of(std::string_view input, bool cut) {
  http::SseSplitter splitter;
  Strings events;
  std::string raw;
  for (const std::string_view piece : pieces_of(input, cut)) {
    splitter.feed(piece);
    while (const auto event = splitter.next()) {
      raw += event->raw;
      events.insert(events.end(), {event->name, event->data});
    }
  }
  require(raw.append(splitter.rest()) == input, "the events hold every byte");
  return events;
}

bool sse(std::string_view input) {
  const Strings events = events_of(input, false);
  require(events == events_of(input, true), "cuts do not change the events");
  return !events.empty();
}

Strings sse_seeds() {
  return {"event: a\ndata: 1\ndata:2\n\n: note\r\ndata\r\n\r\nid: 3\r\r"};
}

std::optional<Strings> refs_of(std::string_view input, bool cut) {
  egress::PushParser parser;
  Result<bool> whole = false;
  for (const std::string_view piece : pieces_of(input, cut)) {
    if (whole && !*whole) whole = parser.feed(piece);
  }
  if (whole && !*whole) whole = parser.feed("");
  if (!whole) return std::nullopt;
  require(input.starts_with(parser.take_bytes()), "what was read goes on unchanged");
  Strings refs;
  for (const auto& update : parser.head().updates) refs.push_back(update.ref);
  egress::refusal_report(parser.head(), refs, input);
  return refs;
}

bool push(std::string_view input) {
  const auto refs = refs_of(input, false);
  require(refs == refs_of(input, true), "cuts do not change the refs");
  return refs.has_value();
}

Strings push_seeds() {
  const std::string line = std::string(40, '0') + " " + std::string(40, 'a') +
                           " refs/heads/main\0report-status side-band-64k push-options"s;
  return {fmt::format("{:04x}{}00000006hi0000PACK", line.size() + 4, line), "0000"};
}

constexpr std::string_view secret = "made-up/secret+0123456789";

std::string scrubbed(std::string_view input, bool cut) {
  egress::Scrubber scrubber;
  scrubber.add(secret, "placeholder");
  std::string out;
  for (const std::string_view piece : pieces_of(input, cut)) out += scrubber.feed(piece, false);
  return out + scrubber.feed("", true);
}

bool scrubber(std::string_view input) {
  const std::string out = scrubbed(input, false);
  require(!contains(out, secret), "the secret does not pass");
  require(out == scrubbed(input, true), "cuts do not change what passes");
  return out != input;
}

Strings scrubber_seeds() {
  return {fmt::format("a {} b", secret), percent_encode(secret),
          base64_encode(fmt::format("x{}y", secret)), replace_all(secret, "/", "\\/")};
}

bool ssh(std::string_view input) {
  egress::SshReader reader(input);
  const std::string_view blob = reader.string();
  const std::string_view signature = reader.string();
  require(!egress::verify_ssh_signature(egress::without_certificate(blob), signature, "") ||
              !signature.empty(),
          "no signature is no proof");
  const auto known = egress::find_host_keys(input, {*policy::Rule::parse("git.example")});
  return reader.finished() || !known.empty();
}

Strings ssh_seeds() {
  const std::string key = egress::ssh_strings({"ssh-ed25519", std::string(32, 'k')});
  return {egress::ssh_strings({key, egress::ssh_strings({"ssh-ed25519", std::string(64, 's')})}),
          "git.example ssh-ed25519 " + base64_encode(key) + "\n"};
}

// Leaves the messages that a filter was shown, or nothing if the frames are unsound.
Task<> read_frames(std::string_view input, bool cut, std::optional<std::string>& seen) {
  std::string text;
  const http::MessageFilter keep = [&](std::string_view piece, bool last) {
    text.append(piece).append(last ? "\n" : "");
    return std::string(piece);
  };
  const auto frames = http::filter_messages(std::make_unique<CutBody>(input, cut), keep, keep);
  const auto whole = co_await http::read_whole(frames.get(), SIZE_MAX);
  if (whole) seen = text;
}

bool websocket(std::string_view input) {
  std::optional<std::string> whole;
  std::optional<std::string> cut;
  Loop().run(read_frames(input, false, whole));
  Loop().run(read_frames(input, true, cut));
  require(whole == cut, "cuts do not change the messages");
  return whole.has_value();
}

Strings websocket_seeds() {
  return {"\x01\x02hi\x89\x01p\x80\x7e\0\x80"s + std::string(128, 'x')};
}

// The messages up to the first unsound frame, each as one frame.
Strings messages_in(std::string_view input, bool cut) {
  Strings messages;
  std::string begun;
  http::ServerFrameReader reader;
  for (const std::string_view piece : pieces_of(input, cut)) {
    reader.feed(piece);
    for (;;) {
      const auto next = reader.next();
      if (!next) return messages;
      const std::optional<http::MessagePart>& part = *next;
      if (!part) break;
      if (part->is_control()) {
        messages.push_back(http::server_frame(part->opcode, part->payload));
        continue;
      }
      begun += part->payload;
      if (part->is_last)
        messages.push_back(http::server_frame(part->opcode, std::exchange(begun, "")));
    }
  }
  return messages;
}

bool websocket_frames(std::string_view input) {
  const Strings whole = messages_in(input, false);
  require(whole == messages_in(input, true), "cuts do not change the messages");
  require(whole == messages_in(join(whole, ""), false), "what is written reads the same");
  return !whole.empty();
}

Task<> read_requests(Fd socket, bool& sound) {
  const auto stream = std::make_shared<http::Stream>(std::move(socket));
  for (;;) {
    const auto next = co_await http::read_request(stream, 1s, 1s);
    if (!next) co_return;
    const std::optional<http::IncomingRequest>& incoming = *next;
    if (!incoming) co_return;
    for (const auto& [name, value] : incoming->request.headers)
      require((name + value).find_first_of("\r\n") == std::string::npos, "a field is one line");
    sound = static_cast<bool>(co_await http::read_whole(incoming->request.body.get(), mib));
    if (!sound) co_return;
  }
}

bool request(std::string_view input) {
  auto pair = make_socket_pair();
  require(static_cast<bool>(write_all(pair->write.get(), input.substr(0, 64 * kib))), "it is sent");
  shutdown(pair->write.get(), SHUT_WR);
  bool sound = false;
  Loop().run(read_requests(std::move(pair->read), sound));
  return sound;
}

Strings request_seeds() {
  return {
      "POST /a HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n2;x\r\nhi\r\n0\r\n\r\n"
      "PUT http://b/ HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 1\r\n\r\nx"};
}

bool frames(std::string_view input) {
  std::string rest(input);
  std::string again;
  while (const auto frame = http::take_frame(rest))
    again += http::encode_frame(frame->kind, frame->data);
  require(again + rest == input, "the frames hold every byte");
  return !again.empty();
}

Strings frames_seeds() {
  return {http::encode_frame(http::FrameKind::Stdout, "hi")};
}

bool envelope(std::string_view input) {
  const auto message = e2b::open_only_envelope(std::string(input));
  if (!message) return false;
  require(input[0] == 0, "only a plain envelope is opened");
  require(!e2b::open_only_envelope(std::string(input) + " "), "nothing may follow the envelope");
  require(!e2b::open_only_envelope(std::string(input.substr(0, input.size() - 1))),
          "a cut envelope is refused");
  return true;
}

Strings envelope_seeds() {
  return {e2b::envelope(JsonObject{{"process", JsonObject{{"cmd", "true"}}}})};
}

}  // namespace

std::vector<Target> network_targets() {
  return {{"dns", dns, dns_seeds},
          {"hello", hello, hello_seeds},
          {"sse", sse, sse_seeds},
          {"push", push, push_seeds},
          {"scrubber", scrubber, scrubber_seeds},
          {"ssh", ssh, ssh_seeds},
          {"websocket", websocket, websocket_seeds},
          {"websocket-frames", websocket_frames, websocket_seeds},
          {"frames", frames, frames_seeds},
          {"envelope", envelope, envelope_seeds},
          {"request", request, request_seeds}};
}

}  // namespace paddock::fuzz
