#include "llmproxy/resumption.h"

namespace paddock::llmproxy {
namespace {

using Attempt = Inquiry::Attempt;
using MaybeReply = std::optional<store::SavedReply>;

Result<MaybeReply> repeat_by_key(store::Database& database, const std::string& sandbox,
                                 const Inquiry& inquiry) {
  ASSIGN(MaybeReply saved, store::reply_for_key(database, sandbox, inquiry.key));
  if (saved && saved->request_hash != inquiry.request_hash) {
    return fail(Fault::Conflict, "that Idempotency-Key belongs to another request, turn {}",
                saved->turn);
  }
  if (saved && !saved->body) {
    return fail(Fault::Conflict,
                "that request was turn {}, whose reply is no longer kept as it was sent",
                saved->turn);
  }
  return saved;
}

// Without a key, the same bytes may be a retry or a message that is repeated on purpose.
Result<MaybeReply> repeat_by_request(store::Database& database, const std::string& sandbox,
                                     const Inquiry& inquiry, std::int64_t head) {
  ASSIGN(MaybeReply saved, store::reply_for_request(database, sandbox, inquiry.request_hash));
  if (!saved) return saved;
  if (inquiry.conversation.empty()) return saved->lost ? saved : std::nullopt;
  const bool is_retry =
      inquiry.attempt == Attempt::Retry || (inquiry.attempt == Attempt::Unknown && saved->lost);
  if (is_retry && saved->turn == head) return saved;
  // If this attempt fails, its own retry must not be taken for one of that turn.
  TRY(store::drop_reply(database, sandbox, saved->turn));
  return std::nullopt;
}

}  // namespace

bool is_conversation_name(std::string_view name) {
  return name.size() <= 128 && is_word(name, "-_.:@");
}

Result<Inquiry> Inquiry::of(const http::Headers& headers) {
  Inquiry inquiry{headers.get(conversation_header)};
  if ((headers.has(conversation_header) || headers.has(parent_header)) &&
      (!is_conversation_name(inquiry.conversation) || headers.count(conversation_header) != 1)) {
    return fail(Fault::Invalid, "{} takes one name of up to 128 letters, digits and -_.:@",
                conversation_header);
  }
  if (headers.has(parent_header)) {
    inquiry.parent = parse_number(headers.get(parent_header));
    if (!inquiry.parent)
      return fail(Fault::Invalid, "{} takes a turn's number, or 0", parent_header);
  }
  inquiry.key = headers.get("idempotency-key");
  if (inquiry.key.size() > 255 || printable(inquiry.key) != inquiry.key) {
    return fail(Fault::Invalid, "Idempotency-Key takes up to 255 bytes of text");
  }
  if (const auto retries = parse_number(headers.get("x-stainless-retry-count"))) {
    inquiry.attempt = *retries > 0 ? Attempt::Retry : Attempt::First;
  }
  return inquiry;
}

Result<Resumption> resume(store::Database& database, const std::string& sandbox,
                          const Inquiry& inquiry) {
  Resumption found;
  store::Conversation& earlier = found.earlier;
  const std::string& name = inquiry.conversation;
  if (!name.empty()) {
    ASSIGN(earlier, store::load_conversation(database, sandbox, name));
  }
  if (inquiry.appends) {
    ASSIGN(found.repeat, inquiry.key.empty()
                             ? repeat_by_request(database, sandbox, inquiry, earlier.head)
                             : repeat_by_key(database, sandbox, inquiry));
  }
  if (found.repeat) {
    TRY(store::mark_reply(database, sandbox, found.repeat->turn, "sending"));
    return found;
  }
  if (inquiry.parent && *inquiry.parent != earlier.head) {
    return fail(Fault::Conflict, "the conversation {} stands at turn {}, not {}", name,
                earlier.head, *inquiry.parent);
  }
  if (!inquiry.previous_response.empty()) {
    ASSIGN(store::Conversation named,
           store::conversation_of_response(database, sandbox, inquiry.previous_response));
    if (named.head == 0) {
      return fail(Fault::NotFound, "this sandbox has had no response \"{}\"",
                  shorten(inquiry.previous_response, 100));
    }
    if (named.stop_reason == "queued" || named.stop_reason == "in_progress") {
      return fail(Fault::Conflict,
                  "that response ran in the background unstreamed, so its output is not stored; "
                  "send the whole conversation");
    }
    if (earlier.head != 0 && earlier.head != named.head) {
      return fail(Fault::Conflict,
                  "the conversation {} stands at turn {}, and that response was turn {}", name,
                  earlier.head, named.head);
    }
    if (earlier.head == 0) earlier = std::move(named);
    if (inquiry.continues_thread) {
      ASSIGN(earlier.request, store::request_of_turn(database, sandbox, earlier.head));
    }
  }
  if (earlier.head != 0 && earlier.dialect != inquiry.dialect) {
    return fail(Fault::Conflict, "the conversation {} is in the form of {}, not of {}", name,
                earlier.dialect, inquiry.dialect);
  }
  return found;
}

}  // namespace paddock::llmproxy
