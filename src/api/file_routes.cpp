#include "api/endpoints.h"
#include "api/tools/jail_files.h"

namespace paddock::api {
namespace {

Task<Result<JailFiles>> files_of(const Call& call) {
  CO_ASSIGN(const auto session, co_await call.awake());
  co_return JailFiles{session, call.request.abandoned, call.actor};
}

// An upload that does not tell its size is held to the quota as the jail's own writes are.
Task<Status> check_upload_fits(const Call& call) {
  const std::uint64_t size = call.request.body ? call.request.body->length().value_or(0) : 0;
  return call.lifecycle.quotas.check(
      call.owner, static_cast<std::int64_t>(std::min<std::uint64_t>(size, INT64_MAX)));
}

http::Response download_response(std::string_view type, std::unique_ptr<http::Body> body) {
  http::Response response;
  response.headers.add("Content-Type", type);
  response.headers.add("Content-Disposition", "attachment");
  response.headers.add("X-Content-Type-Options", "nosniff");
  response.body = std::move(body);
  return response;
}

RawReply get_file(Call& call, const contract::FileToRead& request) {
  CO_ASSIGN(const JailFiles files, co_await files_of(call));

  CO_ASSIGN(auto body, co_await files.read(request.path, request.offset));
  co_return download_response("application/octet-stream", std::move(body));
}

Reply<contract::Written> put_file(Call& call, const contract::FileToWrite& request) {
  const std::string& mode = request.mode;
  if (!mode.empty() &&
      (mode.size() != 3 || mode.find_first_not_of("01234567") != std::string::npos))
    co_return fail(Fault::Invalid, "the mode is three octal digits, like 755");
  CO_TRY(co_await check_upload_fits(call));
  CO_ASSIGN(const JailFiles files, co_await files_of(call));
  CO_ASSIGN(const std::uint64_t bytes,
            co_await files.write(request.path, call.request.body.get(), mode));
  co_return contract::Written{bytes};
}

RawReply get_archive(Call& call, const contract::JailPath& request) {
  CO_ASSIGN(const JailFiles files, co_await files_of(call));
  CO_ASSIGN(auto body, co_await files.pack(request.path));
  co_return download_response("application/x-tar", std::move(body));
}

Reply<contract::Written> put_archive(Call& call, const contract::JailPath& request) {
  CO_TRY(co_await check_upload_fits(call));
  CO_ASSIGN(const JailFiles files, co_await files_of(call));
  CO_ASSIGN(const std::uint64_t bytes,
            co_await files.unpack(request.path, call.request.body.get()));
  co_return contract::Written{bytes};
}

}  // namespace

Endpoints file_routes() {
  return {serve(routes::read_file, get_file), serve(routes::write_file, put_file),
          serve(routes::read_archive, get_archive), serve(routes::write_archive, put_archive)};
}

}  // namespace paddock::api
