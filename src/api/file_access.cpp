#include "api/file_access.h"

#include "api/gate.h"

namespace paddock::api {
namespace {

Task<Status> pass_as(const Call& call, std::string tool, std::string path) {
  CO_ASSIGN(const auto entry, co_await call.entry());
  const JsonObject arguments{{"path", path}};
  co_return co_await pass_gate(call, entry, std::move(tool), arguments);
}

Reply<JailFiles> files_as(const Call& call, std::string tool, std::string path) {
  CO_TRY(co_await pass_as(call, std::move(tool), std::move(path)));
  CO_ASSIGN(const auto entry, co_await call.entry());
  CO_ASSIGN(supervisor::Workplace place, co_await call.lifecycle.visits.enter(entry));
  co_return JailFiles{std::move(place), call.request.abandoned, call.actor};
}

}  // namespace

Reply<JailFiles> files_to_read(const Call& call, std::string path) {
  return files_as(call, "read_file", std::move(path));
}

Reply<JailFiles> files_to_list(const Call& call, std::string path) {
  return files_as(call, "list_files", std::move(path));
}

Reply<JailFiles> files_to_change(const Call& call, std::string path) {
  return files_as(call, "write_file", std::move(path));
}

Reply<JailFiles> files_to_move(const Call& call, std::string from, std::string to) {
  CO_TRY(co_await pass_as(call, "read_file", from));
  CO_TRY(co_await pass_as(call, "write_file", from));
  co_return co_await files_to_change(call, std::move(to));
}

Reply<std::unique_ptr<FolderChanges>> watch_folder(const Call& call, std::string path,
                                                   bool recursive) {
  CO_ASSIGN(const auto session, co_await call.awake());
  CO_TRY(co_await pass_as(call, "list_files", path));
  const JailFiles files{{session}, call.request.abandoned, call.actor};
  co_return co_await files.watch(std::move(path), recursive);
}

Task<Status> check_upload_fits(const Call& call) {
  const std::uint64_t size = call.request.body ? call.request.body->length().value_or(0) : 0;
  return call.lifecycle.quotas.check(
      call.owner, static_cast<std::int64_t>(std::min<std::uint64_t>(size, INT64_MAX)));
}

http::Response download_response(std::string_view type, std::unique_ptr<http::Body> body) {
  http::Response response;
  response.headers.add("Content-Type", type);
  response.headers.add("Content-Disposition", "attachment");
  response.headers.add("Content-Security-Policy", "sandbox; default-src 'none'");
  response.headers.add("X-Content-Type-Options", "nosniff");
  response.body = std::move(body);
  return response;
}

}  // namespace paddock::api
