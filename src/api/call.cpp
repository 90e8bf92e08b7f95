#include "api/call.h"

#include "store/store.h"

namespace paddock::api {
namespace {

constexpr size_t max_body_bytes = 16 * mib;

// Leaves what follows the line in `body`.
Task<Result<std::string>> take_first_line(std::unique_ptr<http::Body>& body) {
  std::string text;
  size_t end = std::string::npos;
  while (body && end == std::string::npos) {
    CO_ASSIGN(const std::string_view bytes, co_await body->read());
    if (bytes.empty()) body.reset();
    text += bytes;
    end = text.find('\n', text.size() - bytes.size());
    if (text.size() > max_body_bytes)
      co_return fail(Fault::TooLarge, "the body's first line is too long");
  }
  if (body) body = http::resumed_body(text.substr(end + 1), std::move(body));
  co_return text.substr(0, end);
}

}  // namespace

Status Call::require(std::string_view scope, std::string_view what) const {
  if (identity.has_scope(scope)) return done;
  return fail(Fault::Denied, "{} needs the scope {}, which the token {} lacks", what, scope, actor);
}

Task<Result<supervisor::EntryPtr>> Call::entry() const {
  if (!overseen.empty()) co_return co_await lifecycle.registry.load(overseen);
  auto found = co_await lifecycle.registry.find(owner, parameters[0]);
  const bool missing = !found && found.error().kind == Fault::NotFound;
  // The same answer for both, so that a token learns no name beyond its reach.
  if ((found && !may_touch((*found)->record().name)) || (missing && !may_touch(""))) {
    co_return fail(Fault::NotFound, "the token {} reaches no sandbox called \"{}\"", actor,
                   printable(shorten(parameters[0], 80)));
  }
  co_return found;
}

Task<Result<store::SandboxRecord>> Call::sandbox() const {
  CO_ASSIGN(const auto found, co_await entry());
  co_return found->record();
}

Task<Result<std::shared_ptr<session::Session>>> Call::awake() const {
  CO_ASSIGN(const auto found, co_await entry());
  co_return co_await lifecycle.starter.awake(found);
}

Task<Status> Call::read(const contract::Operation& operation, contract::Fields fields) {
  if (operation.has_query()) co_return contract::read_query(request.target, fields);
  std::string text;
  if (operation.request_is_first_line) {
    CO_ASSIGN(text, co_await take_first_line(request.body));
  } else {
    CO_ASSIGN(text, co_await http::read_whole(request.body.get(), max_body_bytes));
  }
  CO_ASSIGN(const Json body, parse_json(text.empty() ? "{}" : text));
  if (!body.is_object()) co_return fail(Fault::Invalid, "the body must be a JSON object");
  co_return contract::read_fields(body, fields, contract::Sender::Client);
}

http::Response json_response(const Json& body, int status) {
  return http::make_response(status, "application/json", to_text(body) + "\n");
}

http::Response error_response(const Error& error) {
  return json_response(contract::encode(contract::Failure::of(error)),
                       http::status_for(error.kind));
}

}  // namespace paddock::api
