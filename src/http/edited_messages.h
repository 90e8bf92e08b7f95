#pragma once

#include <functional>
#include <memory>

#include "base/units.h"
#include "http/message.h"

namespace paddock::http {

// Of one message, with the headers of its frames.
inline constexpr size_t max_edited_message_bytes = 1 * mib;

// Given a whole message, returns what is to be sent. An error cuts the connection.
using MessageEdit = std::function<Result<std::string>(std::string text)>;

// A client's WebSocket frames, with each text message held until it is whole and passed through
// `edit`. A changed one goes on as one frame. All else keeps its bytes: unchanged and larger
// messages, binary and control ones, and frames that are unmasked or use an extension.
std::unique_ptr<Body> edit_text_messages(std::unique_ptr<Body> frames, MessageEdit edit);

}  // namespace paddock::http
