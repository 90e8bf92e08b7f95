#pragma once

#include <optional>
#include <string>

#include "http/message.h"
#include "store/conversations.h"
#include "store/replies.h"

// Where a request takes up: after which stored messages, or at a reply that it has had already.

namespace paddock::llmproxy {

inline constexpr std::string_view conversation_header = "Paddock-Conversation";
inline constexpr std::string_view parent_header = "Paddock-Parent";

bool is_conversation_name(std::string_view name);

struct Inquiry {
  enum class Attempt : std::uint8_t { Unknown, First, Retry };

  std::string conversation;
  std::optional<std::int64_t> parent;
  std::string key;
  Attempt attempt = Attempt::Unknown;  // as the official SDKs' header tells
  std::string dialect;
  std::string request_hash;
  std::string previous_response;
  bool continues_thread = false;
  bool appends = true;

  // Reads what the headers say.
  static Result<Inquiry> of(const http::Headers& headers);
};

struct Resumption {
  store::Conversation earlier;
  std::optional<store::SavedReply> repeat;
};

// Fault::NotFound: the previous response is not this sandbox's.
Result<Resumption> resume(store::Database& database, const std::string& sandbox,
                          const Inquiry& inquiry);

}  // namespace paddock::llmproxy
