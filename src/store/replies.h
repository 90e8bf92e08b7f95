#pragma once

#include <optional>
#include <string>

#include "store/database.h"

// The latest replies as their clients were sent them, so that a retry makes no second turn.

namespace paddock::store {

struct SavedReply {
  std::int64_t turn = 0;
  std::string key;  // the client's Idempotency-Key, if any
  std::string request_hash;
  std::string content_type;
  std::optional<std::string> body;  // nothing: it is not kept
  bool lost = false;                // its client is known, or feared, not to have got its end
  bool judged = false;              // the gate has had its calls, and `body` is what came of that
};

// Within the caller's transaction.
Status save_reply(Database& database, const std::string& sandbox, const SavedReply& reply);

Result<std::optional<SavedReply>> reply_for_key(Database& database, const std::string& sandbox,
                                                const std::string& key);
// The latest to this request, of those that had no key.
Result<std::optional<SavedReply>> reply_for_request(Database& database, const std::string& sandbox,
                                                    const std::string& hash);

// Within the caller's transaction. `body` is null if the gate changed nothing.
Status mark_reply_judged(Database& database, const std::string& sandbox, std::int64_t turn,
                         const std::string* body);

// `state` is "sending", "delivered" or "lost".
Status mark_reply(Database& database, const std::string& sandbox, std::int64_t turn,
                  const std::string& state);
Status drop_reply(Database& database, const std::string& sandbox, std::int64_t turn);
// For the replies that an earlier daemon was sending.
Status mark_unsent_replies_lost(Database& database);

}  // namespace paddock::store
