#include "llmproxy/bedrock/stages.h"

#include "base/json_slices.h"
#include "base/units.h"
#include "http/aws_events.h"
#include "llmproxy/bedrock/framing.h"
#include "llmproxy/cloud_paths.h"
#include "policy/decision.h"

namespace paddock::llmproxy::bedrock {
namespace {

constexpr std::string_view server_sent_type = "text/event-stream";

bool is_for_a_model(const policy::Profile& profile, const http::Request& request) {
  return policy::is_model_host(profile, {request.destination.host, request.destination.port});
}

bool has_body_of(const http::Response& response, std::string_view type) {
  return response.body && lower(response.headers.get("content-type")).starts_with(type);
}

void set_stream(http::Response& response, std::string_view type, std::unique_ptr<http::Body> body) {
  response.headers.set("Content-Type", type);
  response.headers.remove("content-length");
  response.body = std::move(body);
}

const char* exception_for(int status) {
  switch (status) {
    case 401:
    case 403:
      return "AccessDeniedException";
    case 402:
      return "ServiceQuotaExceededException";
    case 404:
      return "ResourceNotFoundException";
    case 429:
      return "ThrottlingException";
    case 503:
      return "ServiceUnavailableException";
    default:
      return status >= 500 ? "InternalServerException" : "ValidationException";
  }
}

// A refusal is plain text, or an error of Anthropic's.
Task<http::Response> as_aws_error(http::Response refusal) {
  const auto body = co_await http::read_whole(refusal.body.get(), mib);
  const std::string text = body ? *body : body.error().message;
  std::string message = unquoted(value_at(value_at(text, "error"), "message"));
  if (message.empty()) message = printable(replace_all(trim(text), "\n", " "));
  refusal.body = http::string_body(to_text(JsonObject{{"message", message}}));
  refusal.headers.remove("content-length");
  refusal.headers.set("Content-Type", "application/json");
  refusal.headers.set("x-amzn-ErrorType", exception_for(refusal.status));
  co_return refusal;
}

}  // namespace

Task<http::Response> UnframingStage::handle(http::Request request) {
  // Only a reply that is metered is read.
  const bool is_framed = request.needs_plain_reply && is_for_a_model(profile_, request) &&
                         read_cloud_path(normalize_url_path(request.path())).is_framed;
  http::Response response = co_await next_.handle(std::move(request));
  if (is_framed && has_body_of(response, http::aws_events_type))
    set_stream(response, server_sent_type, unframed(std::move(response.body)));
  co_return response;
}

Task<http::Response> FramingStage::handle(http::Request request) {
  if (!is_for_a_model(profile_, request)) co_return co_await next_.handle(std::move(request));
  // The body may yet lose a secret or gain stored messages, so it is hashed when it is signed.
  request.headers.remove("x-amz-content-sha256");
  const std::string path = normalize_url_path(request.path());
  http::Response response = co_await next_.handle(std::move(request));
  if (path.starts_with("/model/") && response.headers.has("Paddock-Refusal"))
    co_return co_await as_aws_error(std::move(response));
  if (read_cloud_path(path).is_framed && has_body_of(response, server_sent_type))
    set_stream(response, http::aws_events_type, framed(std::move(response.body)));
  co_return response;
}

}  // namespace paddock::llmproxy::bedrock
