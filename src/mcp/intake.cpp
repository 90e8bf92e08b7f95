#include "mcp/intake.h"

#include <algorithm>

#include "http/codings.h"
#include "mcp/messages.h"
#include "mcp/scanner.h"

namespace paddock::mcp {
namespace {

// Clients put the method near the start. JSON that has none by here streams on under watch.
constexpr size_t max_opening = 256 * kib;
constexpr size_t max_coded = 32 * mib;
constexpr size_t max_decoded = 256 * mib;
constexpr size_t max_held = 64 * mib;

class WatchedBody final : public http::Body {
 public:
  WatchedBody(std::unique_ptr<http::Body> rest, Scanner scanner, std::shared_ptr<bool> cut)
      : rest_(std::move(rest)), scanner_(std::move(scanner)), cut_(std::move(cut)) {}

  Task<Result<std::string_view>> read() override {
    CO_ASSIGN(const std::string_view piece, co_await rest_->read());
    scanner_.feed(piece);
    if (!scanner_.saw_call()) co_return piece;
    *cut_ = true;
    co_return fail(Fault::Denied, "the body holds a tool call that cannot be judged");
  }
  std::optional<std::uint64_t> length() const override { return rest_->length(); }
  http::Headers trailers() const override { return rest_->trailers(); }

 private:
  std::unique_ptr<http::Body> rest_;
  Scanner scanner_;
  std::shared_ptr<bool> cut_;
};

// Lends a body to a decoder, and keeps what that has read.
class Tap final : public http::Body {
 public:
  Tap(http::Body& source, std::string& copy) : source_(source), copy_(copy) {}

  Task<Result<std::string_view>> read() override {
    CO_ASSIGN(const std::string_view piece, co_await source_.read());
    copy_ += piece;
    if (copy_.size() <= max_coded) co_return piece;
    co_return fail(Fault::TooLarge, "compressed JSON over {} cannot be searched for tool calls",
                   format_size(max_coded));
  }

 private:
  http::Body& source_;
  std::string& copy_;
};

// The charsets that a JSON body is said to have, other than UTF-8.
Strings other_charsets(const http::Headers& headers) {
  Strings found;
  for (const auto& [name, value] : headers) {
    if (!equal_ignoring_case(name, "content-type") || !contains(lower(value), "json")) continue;
    const Strings words = split(replace_all(lower(value), "\\", ""), ";,= \t\"'");
    for (size_t i = 1; i < words.size(); ++i) {
      if (words[i - 1].starts_with("charset") && words[i] != "utf-8" && words[i] != "utf8")
        found.push_back(words[i]);
    }
  }
  return found;
}

// UTF-7, EBCDIC and the like spell a method with other bytes.
bool can_be_scanned(const std::string& charset) {
  return std::ranges::any_of(split("us-ascii iso-8859- windows-125 utf-16 utf-32", " "),
                             [&](const std::string& name) { return charset.starts_with(name); });
}

}  // namespace

http::Allowance Intake::allowance() {
  return {max_held, fail(Fault::TooLarge, "more than {} of requests are being judged at once",
                         format_size(max_held))};
}

Task<Status> Intake::take(http::Request& request, bool always_whole) {
  const Strings charsets = other_charsets(request.headers);
  const Error not_utf8 = fail(Fault::Invalid, "send JSON as UTF-8");
  if (!std::ranges::all_of(charsets, can_be_scanned)) co_return not_utf8;
  Strings codings = http::codings_of(request.headers);
  if (!always_whole && !codings.empty() && http::decoded_body(http::string_body(""), codings))
    co_return co_await take_coded(request, std::move(codings));

  Scanner scanner;
  std::string start;
  bool whole = always_whole;
  bool ended = false;
  while (!ended && (whole || (!scanner.is_other_data() && !scanner.may_pause() &&
                              start.size() < max_opening))) {
    CO_ASSIGN(const std::string_view piece, co_await request.body->read());
    ended = piece.empty();
    start += piece;
    scanner.feed(piece);
    whole = whole || scanner.saw_method();
    if (!whole) continue;
    if (std::max<size_t>(start.size(), request.body->length().value_or(0)) > max_message)
      co_return fail(Fault::TooLarge, "an MCP message has at most {}", format_size(max_message));
    CO_TRY(held_.add(start.size() - held_.size()));
  }
  may_be_call_ = scanner.saw_call();
  if (may_be_call_ && !charsets.empty()) co_return not_utf8;
  if (whole) text_ = start;
  if (ended) {
    request.body = http::string_body(std::move(start), request.body->trailers());
    co_return done;
  }
  if (!scanner.is_other_data())
    request.body = std::make_unique<WatchedBody>(std::move(request.body), scanner, cut_);
  request.body = http::resumed_body(std::move(start), std::move(request.body));
  co_return done;
}

Task<Status> Intake::take_coded(http::Request& request, Strings codings) {
  std::string start;
  CO_ASSIGN(const auto plain,
            http::decoded_body(std::make_unique<Tap>(*request.body, start), codings));
  Scanner scanner;
  for (size_t size = 0; !scanner.is_other_data();) {
    CO_ASSIGN(const std::string_view piece, co_await plain->read());
    if (piece.empty()) break;
    scanner.feed(piece);
    if (scanner.saw_call()) co_return fail(Fault::Invalid, "send a tool call uncompressed");
    size += piece.size();
    if (size > max_decoded) {
      co_return fail(Fault::TooLarge, "JSON that unpacks to over {} is not searched for tool calls",
                     format_size(max_decoded));
    }
    CO_TRY(held_.add(start.size() - held_.size()));
    co_await sleep_for(0ms);  // a few bytes can unpack to many pieces
  }
  request.body = http::resumed_body(std::move(start), std::move(request.body));
  co_return done;
}

}  // namespace paddock::mcp
