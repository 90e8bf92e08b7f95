#include "egress/push_gate.h"

#include "egress/push_protocol.h"

namespace paddock::egress {
namespace {

constexpr std::string_view result_type = "application/x-git-receive-pack-result";
constexpr size_t max_recorded_items = 100;

Task<Status> read_head(http::Request& request, PushParser& parser) {
  for (const auto& [name, value] : request.headers) {
    if (replace_all(lower(name), "_", "-") == "content-encoding" && lower(value) != "identity") {
      co_return fail(Fault::Invalid, "a compressed push cannot be checked");
    }
  }
  for (bool complete = false; !complete;) {
    CO_ASSIGN(const std::string_view piece, co_await request.body->read());
    CO_ASSIGN(complete, parser.feed(piece));
  }
  co_return done;
}

// Git reads no reply until it has sent its whole pack.
Task<> drain(http::Body& body) {
  for (;;) {
    const auto piece = co_await body.read();
    if (!piece || piece->empty()) co_return;
  }
}

events::GitPush describe(const PushHead& head) {
  events::GitPush push{.count = std::ssize(head.updates)};
  const auto add = [](Strings& list, std::string_view text) {
    if (list.size() < max_recorded_items) list.push_back(printable(shorten(text, 256)));
  };
  for (const PushHead::Update& update : head.updates) {
    add(update.deletes ? push.deleted : push.refs, update.ref);
  }
  for (const std::string& option : head.options) add(push.options, option);
  return push;
}

Refusal refusal_of(const std::string& ref, const Strings& refs) {
  if (refs.empty()) return Refusal::of(policy::unlisted_repository_grounds());
  return {403, "push-denied",
          fmt::format("git.push allows {} here, and not {}", join(refs, ", "), ref), "",
          "add the branch under [git.push] in the profile, and run again"};
}

// Git hides the body of an HTTP error, so the refusal goes into a report where one was asked for.
Task<http::Response> turn_down(Judge& judge, http::Request& request, const PushHead& head,
                               Refusal refusal, Strings reasons) {
  const Attempt attempt = Attempt::of(request);
  http::Response plain = co_await judge.refuse(attempt, refusal);
  if (refusal_report(head, {}, "").empty()) co_return plain;
  const auto message = co_await http::read_whole(plain.body.get(), mib);
  co_await drain(*request.body);
  http::Response report =
      http::make_response(200, result_type, refusal_report(head, reasons, message ? *message : ""));
  report.headers.add("Paddock-Refusal", refusal.reason);
  co_return report;
}

}  // namespace

Task<std::variant<events::GitPush, http::Response>> check_push(Judge& judge, http::Request& request,
                                                               Strings refs) {
  PushParser parser;
  const Status read = co_await read_head(request, parser);
  const PushHead& head = parser.head();
  Strings reasons;
  if (!read) {
    const Refusal refusal{403, "push-unreadable", read.error().message};
    co_return co_await turn_down(judge, request, head, refusal, reasons);
  }
  // The probe succeeds, so that git goes on to the push and can be told why that fails.
  if (head.updates.empty() && refs.empty()) co_return http::make_response(200, result_type, "");

  std::optional<Refusal> refusal;
  for (const PushHead::Update& update : head.updates) {
    const bool allowed = policy::may_update(refs, update.ref);
    reasons.emplace_back(allowed ? "Paddock: another ref of this push is not allowed"
                                 : "Paddock: git.push does not allow this ref");
    if (!allowed && !refusal) refusal = refusal_of(update.ref, refs);
  }
  if (refusal) co_return co_await turn_down(judge, request, head, *refusal, reasons);
  request.body = http::resumed_body(parser.take_bytes(), std::move(request.body));
  co_return describe(head);
}

}  // namespace paddock::egress
