#include "store/envelopes.h"

#include "base/crypto.h"
#include "store/blobs.h"

namespace paddock::store {

std::string envelope_hash(std::string_view envelope_digest, std::int64_t messages_at) {
  return hex(sha256({envelope_digest, std::to_string(messages_at)}));
}

Result<std::string> EnvelopeHashes::of(Database& database, std::int64_t blob,
                                       std::int64_t messages_at) {
  if (!digests_.contains(blob)) {
    ASSIGN(const std::string bytes, get_blob(database, blob));
    digests_[blob] = sha256({bytes});
  }
  return envelope_hash(digests_[blob], messages_at);
}

}  // namespace paddock::store
