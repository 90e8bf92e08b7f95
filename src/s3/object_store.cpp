#include "s3/object_store.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/crypto.h"
#include "base/files.h"
#include "base/log.h"
#include "config/daemon_config.h"

namespace paddock::s3 {
namespace {

constexpr std::uint64_t min_part_bytes = 16 * mib;
constexpr std::uint64_t max_parts = 10'000;
constexpr size_t max_listing_bytes = 8 * mib;  // of a page, which has up to 1,000 keys
// One signature serves all tries, so the last must begin within S3's 15 minutes.
constexpr int s3_tries = 3;
constexpr Duration s3_timeout = 5min;

Error no_storage() {
  return fail(Fault::Invalid, "the daemon's configuration has no [storage]");
}

// S3's replies are too simple to need a parser: these elements hold neither markup nor entities.
std::string element(std::string_view xml, std::string_view name) {
  const size_t start = xml.find(fmt::format("<{}>", name));
  if (start == std::string_view::npos) return "";
  xml.remove_prefix(start + name.size() + 2);
  return std::string(xml.substr(0, xml.find('<')));
}

Result<std::string> read_at(int file, std::uint64_t offset, size_t size) {
  std::string bytes(size, '\0');
  if (pread(file, bytes.data(), size, static_cast<off_t>(offset)) != std::ssize(bytes))
    return os_error("cannot read what is to be uploaded");
  return bytes;
}

}  // namespace

struct ObjectStore::Operation {
  std::string method;
  ObjectName name;
  std::string query;
  std::string body;
  std::string range;
  size_t limit = mib;
  std::string copy_source;
};

Result<ObjectName> ObjectName::parse(std::string_view url) {
  const std::string_view rest = url.starts_with("s3://") ? url.substr(5) : "";
  const size_t slash = std::min(rest.find('/'), rest.size());
  ObjectName name{std::string(rest.substr(0, slash)),
                  std::string(rest.substr(std::min(slash + 1, rest.size())))};
  std::string_view key = name.key;
  if (key.ends_with('/')) key.remove_suffix(1);
  if (config::is_bucket_name(name.bucket) && config::is_plain_key(key)) return name;
  return fail(Fault::Invalid,
              R"(write s3://BUCKET/KEY, with no empty, "." or ".." part in the key)");
}

std::string ObjectName::url() const {
  return fmt::format("s3://{}/{}", bucket, key);
}

Result<ObjectName> ObjectStore::owner_prefix(const std::string& owner) const {
  const config::StorageConfig& storage = facilities_.config.storage;
  if (storage.bucket.empty()) return no_storage();
  return ObjectName{storage.bucket, storage.prefix + percent_encode(owner) + "/"};
}

Result<ObjectName> ObjectStore::sandbox_prefix(const std::string& owner,
                                               const std::string& id) const {
  ASSIGN(ObjectName name, owner_prefix(owner));
  name.key += id + "/";
  return name;
}

Result<ObjectName> ObjectStore::files_prefix(const std::string& owner,
                                             const std::string& id) const {
  ASSIGN(ObjectName name, sandbox_prefix(owner, id));
  name.key += "files/";
  return name;
}

Task<Result<StorageKeys::Keys>> ObjectStore::keys() {
  if (facilities_.config.storage.bucket.empty()) co_return no_storage();
  co_return co_await facilities_.storage_keys.current();
}

http::Request ObjectStore::request_for(std::string method, const ObjectName& name) const {
  const policy::Url& server = facilities_.config.storage.endpoint;
  http::Request request{
      std::move(method),
      fmt::format("/{}/{}", name.bucket, replace_all(percent_encode(name.key), "%2F", "/"))};
  request.destination = {server.tls, server.endpoint.host, server.endpoint.port};
  request.headers.add("Host", http::host_header(request.destination));
  return request;
}

Task<Result<http::Reply>> ObjectStore::send(const Operation& operation) {
  CO_ASSIGN(const StorageKeys::Keys signer, co_await keys());
  const auto hash = [&] { return hex(sha256({operation.body})); };
  const std::string body_hash = co_await facilities_.workers.run(hash);
  http::Request head = request_for(operation.method, operation.name);
  if (!operation.query.empty()) head.target += "?" + operation.query;
  head.headers.add("x-amz-content-sha256", body_hash);
  if (!operation.copy_source.empty()) head.headers.add("x-amz-copy-source", operation.copy_source);
  http::sign_in_headers(
      head, signer->keys,
      {facilities_.config.storage.region, "s3", now_ms(), head.headers, body_hash},
      http::PathForm::Literal);
  if (!operation.range.empty()) head.headers.add("Range", operation.range);
  http::Call call{.method = head.method,
                  .destination = head.destination,
                  .target = head.target,
                  .headers = head.headers,
                  .body = operation.body,
                  .timeout = s3_timeout,
                  .limit = std::max(operation.limit, mib),
                  .tries = s3_tries};

  const std::string url = printable(operation.name.url());
  auto reply = co_await facilities_.client.fetch(std::move(call));
  if (!reply) co_return reply.error().within(url);
  if (reply->status / 100 == 2 && reply->body.size() > operation.limit)
    co_return fail(Fault::TooLarge, "{}: it is larger than {}", url, format_size(operation.limit));
  if (reply->status / 100 == 2 || reply->status == 416) co_return reply;
  // The server's own sentences may quote the request.
  const std::string code = element(reply->body, "Code");
  Error refusal =
      fail("{}: the server answered {} {}", url, reply->status, is_word(code, "") ? code : "");
  if (reply->status == 404) refusal.kind = Fault::NotFound;
  if (reply->status == 403) refusal.kind = Fault::Denied;
  if (code == "AccessDenied" && operation.method == "GET" && operation.query.empty())
    refusal.message += ", which it also says of a missing object to keys that may not list";
  co_return refusal;
}

Task<Status> ObjectStore::put(ObjectName name, std::string bytes) {
  const Operation operation{"PUT", std::move(name), "", std::move(bytes)};
  CO_TRY(co_await send(operation));
  co_return done;
}

Task<Result<std::string>> ObjectStore::get(ObjectName name, size_t limit) {
  const Operation operation{"GET", std::move(name), "", "", "", limit};
  CO_ASSIGN(http::Reply reply, co_await send(operation));
  co_return std::move(reply.body);
}

Task<Result<std::string>> ObjectStore::get_part(ObjectName name, std::uint64_t offset,
                                                size_t size) {
  if (size == 0) co_return "";
  const Operation operation{
      "GET", std::move(name), "", "", fmt::format("bytes={}-{}", offset, offset + size - 1), size};
  CO_ASSIGN(http::Reply reply, co_await send(operation));
  if (reply.status == 416) co_return "";
  if (reply.status != 206 && offset > 0) co_return fail("the server does not serve ranges");
  co_return std::move(reply.body);
}

Task<Status> ObjectStore::remove(ObjectName name) {
  const Operation operation{"DELETE", std::move(name)};
  CO_TRY(co_await send(operation));
  co_return done;
}

Task<Status> ObjectStore::copy(ObjectName from, ObjectName to) {
  Operation operation{"PUT", std::move(to)};
  operation.copy_source = request_for("GET", from).target;
  CO_ASSIGN(const http::Reply reply, co_await send(operation));
  // This can fail after its status has been sent.
  if (contains(reply.body, "<CopyObjectResult")) co_return done;
  co_return fail("{}: the server could not copy it", printable(from.url()));
}

Task<Result<Strings>> ObjectStore::list(ObjectName folder, Depth depth) {
  Strings names;
  for (std::string after;; after = names.back()) {
    Operation operation{"GET",
                        {folder.bucket, ""},
                        "encoding-type=url&list-type=2&prefix=" + percent_encode(folder.key)};
    if (depth == Depth::Top) operation.query.insert(0, "delimiter=%2F&");
    if (!after.empty()) operation.query += "&start-after=" + percent_encode(folder.key + after);
    operation.limit = max_listing_bytes;
    CO_ASSIGN(const http::Reply reply, co_await send(operation));
    const std::string_view xml = reply.body;
    for (size_t at = xml.find("<Key>"); at != std::string_view::npos;
         at = xml.find("<Key>", at + 1)) {
      const std::string key = percent_decode(replace_all(element(xml.substr(at), "Key"), "+", " "));
      if (key.starts_with(folder.key)) names.push_back(key.substr(folder.key.size()));
    }
    const std::string is_truncated = element(xml, "IsTruncated");
    if (is_truncated == "false") co_return names;
    if (is_truncated != "true" || names.empty() || names.back() <= after)
      co_return fail("{}: the server's list of objects is not sound", printable(folder.url()));
  }
}

Task<Status> ObjectStore::put_parts(ObjectName name, int file, std::uint64_t size,
                                    std::string upload) {
  const std::uint64_t part = std::max(min_part_bytes, (size / max_parts) + 1);
  std::string list;
  for (std::uint64_t at = 0; at < size; at += part) {
    const std::uint64_t number = (at / part) + 1;
    const auto read = [&] { return read_at(file, at, std::min(part, size - at)); };
    CO_ASSIGN(std::string bytes, co_await facilities_.workers.run(read));
    const Operation operation{"PUT", name, fmt::format("partNumber={}&{}", number, upload),
                              std::move(bytes)};
    CO_ASSIGN(const http::Reply reply, co_await send(operation));
    list += fmt::format("<Part><PartNumber>{}</PartNumber><ETag>{}</ETag></Part>", number,
                        reply.headers.get("etag"));
  }
  const Operation operation{
      "POST", name, upload,
      fmt::format("<CompleteMultipartUpload>{}</CompleteMultipartUpload>", list)};
  CO_ASSIGN(const http::Reply reply, co_await send(operation));
  // This step can fail after its status has been sent.
  if (contains(reply.body, "<CompleteMultipartUploadResult")) co_return done;
  co_return fail("{}: the server could not join the parts", printable(name.url()));
}

Task<Status> ObjectStore::put_file(ObjectName name, int file) {
  struct stat info{};
  if (fstat(file, &info) != 0) co_return os_error("cannot examine what is to be uploaded");
  const auto size = static_cast<std::uint64_t>(info.st_size);
  if (size <= min_part_bytes) {
    const auto read = [&] { return read_at(file, 0, size); };
    CO_ASSIGN(std::string bytes, co_await facilities_.workers.run(read));
    co_return co_await put(std::move(name), std::move(bytes));
  }
  const Operation begin{"POST", name, "uploads="};
  CO_ASSIGN(const http::Reply reply, co_await send(begin));
  const std::string upload = "uploadId=" + percent_encode(element(reply.body, "UploadId"));
  Status outcome = co_await put_parts(name, file, size, upload);
  const Operation give_up{"DELETE", name, upload};
  if (!outcome) ignore(co_await send(give_up));
  co_return outcome;
}

}  // namespace paddock::s3
