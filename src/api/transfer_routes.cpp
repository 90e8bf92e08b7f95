#include "api/call.h"
#include "api/file_response.h"
#include "api/views.h"
#include "transfer/sync.h"
#include "transfer/transfer.h"

namespace paddock::api {
namespace {

using boost::json::kind;
using Fields = std::vector<Call::Field>;

constexpr size_t max_request_bytes = 16 * mib;

Reply export_sandbox(Call& call) {
  const Fields fields{{"to", kind::string}};
  CO_ASSIGN(const Json body, co_await call.json(fields));
  CO_ASSIGN(const auto record, co_await call.sandbox());
  CO_ASSIGN(const auto sandbox, Sandbox::from(record));
  const std::string url = text_of(body, "to");
  s3::ObjectName name;
  if (!url.empty()) {
    // The key could be that of another sandbox's copy.
    if (!call.may_touch(""))
      co_return fail(Fault::Denied,
                     "the token {} reaches only some sandboxes, so it cannot write to S3",
                     call.actor);
    CO_ASSIGN(name, transfer::reachable_object(call.facilities, call.owner, url));
    if (name.key.empty() || name.key.ends_with('/'))
      co_return fail(Fault::Invalid, "name an object, not a prefix");
  }
  const Json event = JsonObject{{"to", url.empty() ? "file" : printable(url)}, {"by", call.actor}};
  CO_ASSIGN(Fd file, co_await transfer::export_sandbox(call.facilities, sandbox, event));
  if (url.empty()) co_return file_response(call.facilities.workers, std::move(file));
  s3::ObjectStore storage(call.facilities);
  CO_TRY(co_await storage.put_file(name, file.get()));
  co_return json_response(JsonObject{{"url", name.url()}});
}

// The body is one line of JSON and then the archive, which this leaves in `rest`.
Task<Result<Json>> first_line(Call& call, const Fields& fields, std::unique_ptr<http::Body>& rest) {
  std::string text;
  size_t end = std::string::npos;
  while (call.request.body && end == std::string::npos) {
    CO_ASSIGN(const std::string_view bytes, co_await call.request.body->read());
    if (bytes.empty()) break;
    text += bytes;
    end = text.find('\n', text.size() - bytes.size());
    if (text.size() > max_request_bytes)
      co_return fail(Fault::TooLarge, "the body's first line is too long");
  }
  if (end != std::string::npos)
    rest = http::resumed_body(text.substr(end + 1), std::move(call.request.body));
  call.request.body = http::string_body(text.substr(0, end));
  co_return co_await call.json(fields);
}

Reply preview(Call& call) {
  const Fields fields{{"from", kind::string}};
  std::unique_ptr<http::Body> rest;
  CO_ASSIGN(const Json body, co_await first_line(call, fields, rest));
  const transfer::Origin origin{text_of(body, "from"), rest.get()};
  CO_ASSIGN(const auto label,
            co_await transfer::preview_import(call.facilities, call.owner, origin));
  co_return json_response(label.encode());
}

Reply import_sandbox(Call& call) {
  const Fields fields{{"from", kind::string},
                      {"name", kind::string},
                      {"project", kind::string},
                      {"home", kind::string},
                      {"profile", kind::array, kind::object},
                      {"profile_files", kind::array},
                      {"broad", kind::bool_},
                      {"profile_name", kind::string}};
  std::unique_ptr<http::Body> rest;
  CO_ASSIGN(const Json body, co_await first_line(call, fields, rest));
  const CreateRequest request = create_request_of(body);
  const transfer::Origin origin{text_of(body, "from"), rest.get()};
  CO_ASSIGN(const auto record,
            co_await transfer::import_sandbox(call.facilities, call.lifecycle.factory, call.owner,
                                              request, origin));
  co_return json_response(view(record), 201);
}

Reply sync_status(Call& call) {
  CO_ASSIGN(const auto record, co_await call.sandbox());
  CO_ASSIGN(const JsonObject status, co_await call.backend.sync.status(record));
  co_return json_response(status);
}

}  // namespace

std::vector<Route> transfer_routes() {
  return {{"POST", "/v1/sandboxes/*/export", export_sandbox},
          {"GET", "/v1/sandboxes/*/sync", sync_status},
          {"POST", "/v1/imports", import_sandbox},
          {"POST", "/v1/imports/preview", preview}};
}

}  // namespace paddock::api
