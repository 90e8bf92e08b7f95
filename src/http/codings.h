#pragma once

#include <memory>

#include "http/message.h"

// Content codings: gzip, deflate, br and zstd.

namespace paddock::http {

// The codings that a message names, in the order in which they were applied.
Strings codings_of(const Headers& headers);
// The same, without the words that stored objects have there and that code nothing, such as
// "utf-8".
Strings codings_of(const Response& response);

// The body without them, in pieces of bounded size. A body that is damaged or cut short fails.
Result<std::unique_ptr<Body>> decoded_body(std::unique_ptr<Body> body, const Strings& codings);

// Takes the codings off the reply, and drops the headers that described the coded bytes.
Status decode_reply(Response& response);

// Leaves in Accept-Encoding only what can be decoded here.
void accept_known_codings(Headers& headers);

}  // namespace paddock::http
