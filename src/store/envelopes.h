#pragma once

#include <map>
#include <string>

#include "store/database.h"

namespace paddock::store {

// What an llm.turn event says of a request without its messages, which go at `messages_at`. That
// holds the tools and the system prompt. `envelope_digest` is the SHA-256 of its bytes.
std::string envelope_hash(std::string_view envelope_digest, std::int64_t messages_at);

// That for stored turns. Most share their envelope, so each is read once.
class EnvelopeHashes {
 public:
  Result<std::string> of(Database& database, std::int64_t blob, std::int64_t messages_at);

 private:
  std::map<std::int64_t, std::string> digests_;
};

}  // namespace paddock::store
