#include "api/file_access.h"
#include "api/tools/text.h"
#include "base/files.h"
#include "base/log.h"
#include "e2b/files/file_query.h"
#include "e2b/files/multipart.h"
#include "e2b/routes.h"
#include "http/codings.h"

namespace paddock::e2b {
namespace {

constexpr std::uint64_t max_upload_bytes = 8192 * std::uint64_t{mib};

Error upload_too_large() {
  return fail(Fault::TooLarge, "an upload takes at most {}", format_size(max_upload_bytes));
}

// A request's body, without its codings.
class UploadBody final : public http::Body {
 public:
  explicit UploadBody(std::unique_ptr<http::Body> decoded) : decoded_(std::move(decoded)) {}

  Task<Result<std::string_view>> read() override {
    const auto piece = co_await decoded_->read();
    if (!piece) co_return Error{piece.error().message, Fault::Invalid};
    size_ += piece->size();
    if (size_ > max_upload_bytes) co_return upload_too_large();
    co_return *piece;
  }

 private:
  std::unique_ptr<http::Body> decoded_;
  std::uint64_t size_ = 0;
};

Status open_upload(http::Request& request) {
  for (const auto& header : request.headers) {
    if (lower(header.name).starts_with("x-metadata-")) return unsupported("a file's metadata");
  }
  if (!request.body) request.body = http::string_body("");
  if (request.body->length().value_or(0) > max_upload_bytes) return upload_too_large();
  auto decoded = http::decoded_body(std::move(request.body), http::codings_of(request.headers));
  if (!decoded) return Error{decoded.error().message, Fault::Invalid};
  request.body = std::make_unique<UploadBody>(std::move(*decoded));
  return done;
}

Result<FileQuery> query_of(const Call& call) {
  ASSIGN(FileQuery query, FileQuery::of(call.request.target));
  TRY(check_user(query.username));
  return query;
}

RawReply download_file(Call& call) {
  CO_ASSIGN(const FileQuery query, query_of(call));
  const std::string path = path_from_home(query.path);
  CO_ASSIGN(const api::JailFiles files, co_await api::files_to_read(call, path));
  CO_ASSIGN(auto body, co_await files.read(path, 0));
  http::Response response = api::download_response("application/octet-stream", std::move(body));
  response.headers.set("Content-Disposition",
                       "attachment; filename*=UTF-8''" + percent_encode(name_of(path)));
  co_return response;
}

Reply<Json> store_file(Call& call, std::string given, http::Body* content) {
  if (given.empty() || given.ends_with('/') || !api::is_utf8(given))
    co_return fail(Fault::Invalid, "name the file's path, in UTF-8");
  const std::string path = path_from_home(given);
  CO_ASSIGN(const api::JailFiles files, co_await api::files_to_change(call, path));
  const std::string same_mode;
  CO_TRY(co_await files.write(path, content, same_mode));
  const JsonObject written{{"name", name_of(path)}, {"type", "file"}, {"path", path}};
  co_return Json(written);
}

// Clients write some characters so, and leave the same text alone where a name has it.
Result<std::string> path_of_part(const Multipart::Part& part) {
  for (const char* escape : {"%22", "%0A", "%0D", "\\\\"}) {
    if (!contains(part.filename, escape)) continue;
    return fail(Fault::Invalid, "a form leaves it open what {} means in {}; write that file alone",
                escape, printable(part.filename));
  }
  return part.filename;
}

Reply<Json> store_form(Call& call, std::string only_path) {
  CO_ASSIGN(const auto form,
            Multipart::open(call.request.headers.get("content-type"), *call.request.body));
  JsonArray written;
  for (;;) {
    CO_ASSIGN(const auto part, co_await form->next_part());
    if (!part) break;
    if (part->name != "file")
      co_return unsupported(fmt::format("the form's field \"{}\"", shorten(part->name, 64)));
    if (!only_path.empty() && !written.empty())
      co_return fail(Fault::Invalid, "with a path, a form has one file; the first was written");
    Result<std::string> path = only_path;
    if (only_path.empty()) path = path_of_part(*part);
    if (!path) co_return path.error();
    CO_ASSIGN(Json entry, co_await store_file(call, *path, form.get()));
    written.push_back(std::move(entry));
  }
  if (written.empty()) co_return fail(Fault::Invalid, "the form has no file");
  co_return Json(std::move(written));
}

RawReply upload_files(Call& call) {
  CO_ASSIGN(const FileQuery query, query_of(call));
  CO_TRY(co_await api::check_upload_fits(call));
  CO_TRY(open_upload(call.request));
  const std::string type = lower(call.request.headers.get("content-type"));
  if (type.starts_with("multipart/form-data")) {
    CO_ASSIGN(const Json written, co_await store_form(call, query.path));
    co_return api::json_response(written);
  }
  if (!type.starts_with("application/octet-stream"))
    co_return fail(Fault::Invalid, "send multipart/form-data or application/octet-stream");
  CO_ASSIGN(const Json entry, co_await store_file(call, query.path, call.request.body.get()));
  const JsonArray written(1, entry);
  co_return api::json_response(written);
}

// A signed URL names no sandbox, so each running one's tokens are tried.
Result<Pass> find_signer(api::Backend& backend, const http::Request& request) {
  ASSIGN(const FileQuery query, FileQuery::of(request.target));
  if (query.has_expired(now_ms())) return unauthenticated("the signature has expired");
  const std::string_view operation = request.method == "GET" ? "read" : "write";
  for (const supervisor::EntryPtr& entry : backend.lifecycle.registry.all_in_use()) {
    if (!entry->has_jail()) continue;
    const Record& record = entry->record();
    for (api::Identity& key : keys_reaching(record, backend.facilities.config)) {
      const std::string token = token_for(record, key, TokenKind::Access);
      if (is_same_secret(query.signature, query.signature_by(token, operation)))
        return Pass{std::move(key), record.id};
    }
  }
  return unauthenticated("the signature is not that of a running sandbox for this request");
}

Task<Result<Pass>> pass_by_signature(api::Backend& backend, const http::Request& request) {
  co_return find_signer(backend, request);
}

// The URL is all that is needed, so a page may as well read the reply.
RawReply answer_any_page(const std::function<RawReply(Call&)>& answer, Call& call) {
  auto answered = co_await answer(call);
  http::Response response =
      answered ? std::move(*answered) : error_response(answered.error(), Shape::Rest);
  response.headers.add("Access-Control-Allow-Origin", "*");
  response.headers.add("Cache-Control", "no-store");
  co_return response;
}

Route by_signature(Route route) {
  route.answer = std::bind_front(answer_any_page, route.answer);
  route.authenticate = pass_by_signature;
  route.claims = [method = route.method](const config::DaemonConfig& /*config*/,
                                         const http::Request& request) {
    return request.method == method && request.path() == "/files" &&
           !request.headers.has("e2b-sandbox-id") && !request.query("signature").empty();
  };
  return route;
}

}  // namespace

Routes file_routes() {
  const Route download{envd_port, "GET", "/files", routes::read_file, download_file};
  const Route upload{envd_port, "POST", "/files", routes::write_file, upload_files};
  return {download, upload, by_signature(download), by_signature(upload)};
}

}  // namespace paddock::e2b
