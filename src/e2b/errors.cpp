#include "e2b/errors.h"

#include "e2b/envelopes.h"
#include "http/json_reply.h"

namespace paddock::e2b {
namespace {

bool is_unauthenticated(const Error& error) {
  return error.kind == Fault::Denied && error.code == ENOKEY;
}

bool is_unsupported(const Error& error) {
  return error.kind == Fault::Invalid && error.code == ENOSYS;
}

int status_of(const Error& error) {
  if (is_unauthenticated(error)) return 401;
  if (is_unsupported(error)) return 501;
  if (error.code == ENOSPC || error.code == EDQUOT) return 507;
  return http::status_for(error.kind);
}

std::string_view connect_code_of(const Error& error) {
  if (is_unauthenticated(error)) return "unauthenticated";
  if (is_unsupported(error)) return "unimplemented";
  if (error.code == EEXIST) return "already_exists";
  switch (error.kind) {
    case Fault::Invalid:
    case Fault::IsFolder:
      return "invalid_argument";
    case Fault::NotFound:
      return "not_found";
    case Fault::Conflict:
      return "failed_precondition";
    case Fault::Denied:
      return "permission_denied";
    // To "resource_exhausted", an SDK adds the advice to try again.
    case Fault::TooLarge:
      return "out_of_range";
    case Fault::Timeout:
      return "deadline_exceeded";
    case Fault::Unreachable:
      return "unavailable";
    case Fault::Failed:
      break;
  }
  return "internal";
}

}  // namespace

Error unauthenticated(std::string message) {
  return {std::move(message), Fault::Denied, ENOKEY};
}

Error gone(std::string message) {
  return {std::move(message), Fault::Unreachable};
}

Error unsupported(std::string_view what, std::string_view instead) {
  return {
      fmt::format("Paddock does not support {}{}{}", what, instead.empty() ? "" : "; ", instead),
      Fault::Invalid, ENOSYS};
}

Shape shape_of(const http::Request& request) {
  if (request.headers.get("content-type").starts_with("application/connect+")) return Shape::Stream;
  return request.headers.has("connect-protocol-version") ? Shape::Unary : Shape::Rest;
}

JsonObject connect_error(const Error& error) {
  return {{"code", connect_code_of(error)}, {"message", printable(error.message, "\n")}};
}

http::Response error_response(const Error& error, Shape shape) {
  if (shape == Shape::Stream) {
    const JsonObject end{{"error", connect_error(error)}};
    return http::make_response(200, stream_content_type, last_envelope(end));
  }
  const int status = status_of(error);
  if (shape == Shape::Unary) return http::json_reply(status, connect_error(error));
  return http::json_reply(status, {{"code", status}, {"message", printable(error.message, "\n")}});
}

}  // namespace paddock::e2b
