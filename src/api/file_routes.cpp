#include "api/call.h"
#include "api/tools/jail_files.h"

namespace paddock::api {
namespace {

Task<Result<JailFiles>> files_of(const Call& call) {
  CO_ASSIGN(const auto session, co_await call.awake());
  co_return JailFiles{session, call.request.abandoned, call.actor};
}

http::Response download_response(std::string_view type, std::unique_ptr<http::Body> body) {
  http::Response response;
  response.headers.add("Content-Type", type);
  response.headers.add("Content-Disposition", "attachment");
  response.headers.add("X-Content-Type-Options", "nosniff");
  response.body = std::move(body);
  return response;
}

Reply get_file(Call& call) {
  CO_ASSIGN(const JailFiles files, co_await files_of(call));
  CO_ASSIGN(const std::int64_t offset, call.number("offset", 0));
  CO_ASSIGN(auto body, co_await files.read(call.request.query("path"), offset));
  co_return download_response("application/octet-stream", std::move(body));
}

Reply put_file(Call& call) {
  const std::string mode = call.request.query("mode");
  if (!mode.empty() &&
      (mode.size() != 3 || mode.find_first_not_of("01234567") != std::string::npos))
    co_return fail(Fault::Invalid, "the mode is three octal digits, like 755");
  CO_ASSIGN(const JailFiles files, co_await files_of(call));
  CO_ASSIGN(const std::uint64_t bytes,
            co_await files.write(call.request.query("path"), call.request.body.get(), mode));
  co_return json_response(JsonObject{{"bytes", bytes}});
}

Reply get_archive(Call& call) {
  CO_ASSIGN(const JailFiles files, co_await files_of(call));
  CO_ASSIGN(auto body, co_await files.pack(call.request.query("path")));
  co_return download_response("application/x-tar", std::move(body));
}

Reply put_archive(Call& call) {
  CO_ASSIGN(const JailFiles files, co_await files_of(call));
  CO_ASSIGN(const std::uint64_t bytes,
            co_await files.unpack(call.request.query("path"), call.request.body.get()));
  co_return json_response(JsonObject{{"bytes", bytes}});
}

}  // namespace

std::vector<Route> file_routes() {
  return {{"GET", "/v1/sandboxes/*/files", get_file},
          {"PUT", "/v1/sandboxes/*/files", put_file},
          {"GET", "/v1/sandboxes/*/files/archive", get_archive},
          {"PUT", "/v1/sandboxes/*/files/archive", put_archive}};
}

}  // namespace paddock::api
