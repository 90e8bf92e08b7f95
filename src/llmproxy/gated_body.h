#pragma once

#include <memory>

#include "llmproxy/calls.h"
#include "llmproxy/reply_bodies.h"

// The only ways by which a model's reply reaches its client. From its first tool call on, a reply
// is held until it is whole and the gate has judged every call.

namespace paddock::llmproxy {

inline constexpr Duration keep_alive_interval = std::chrono::seconds(3);

std::unique_ptr<http::Body> gated_stream(std::unique_ptr<http::Body> source,
                                         std::shared_ptr<Handover> handover);

// If the verdicts take long, the body begins with white space, and has no length.
Task<Result<std::unique_ptr<http::Body>>> gated_whole(WireReply reply,
                                                      std::shared_ptr<Handover> handover);

}  // namespace paddock::llmproxy
