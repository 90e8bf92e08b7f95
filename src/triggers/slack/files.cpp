#include "triggers/slack/files.h"

namespace paddock::triggers {
namespace {

constexpr size_t max_name_bytes = 200;
constexpr size_t max_extension_bytes = 16;

}  // namespace

Task<Result<SlackFile>> download_file(SlackApi& api, std::string id) {
  const std::string method = "files.info";
  const JsonObject arguments{{"file", id}};
  CO_ASSIGN(const Json info, co_await api.call(method, arguments));
  const Json& file = member(info, "file");
  const std::string url = text_of(file, "url_private");
  const std::int64_t size = number_of(file, "size");
  if (flag_of(file, "is_external")) co_return fail("it is kept outside Slack");
  if (url.empty()) co_return fail("Slack does not have it any more");
  if (std::cmp_greater(size, max_slack_file_bytes))
    co_return fail("it is larger than {}", format_size(max_slack_file_bytes));
  CO_ASSIGN(http::Reply reply, co_await api.get_file(url, max_slack_file_bytes));
  if (reply.headers.get("content-type").starts_with("text/html") && std::ssize(reply.body) != size)
    co_return fail("Slack sent a web page in its place");
  co_return SlackFile{text_of(file, "name"), std::move(reply.body)};
}

Task<Status> upload_file(SlackApi& api, std::string channel, std::string thread, SlackFile file) {
  const std::string begin = "files.getUploadURLExternal";
  const JsonObject announced{{"filename", file.name}, {"length", file.bytes.size()}};
  CO_ASSIGN(const Json place, co_await api.call(begin, announced));
  CO_TRY(co_await api.put_file(text_of(place, "upload_url"), std::move(file.bytes)));
  JsonArray files;
  files.push_back(JsonObject{{"id", text_of(place, "file_id")}, {"title", file.name}});
  const std::string finish = "files.completeUploadExternal";
  const JsonObject shared{{"files", files}, {"channel_id", channel}, {"thread_ts", thread}};
  CO_TRY(co_await api.call(finish, shared));
  co_return done;
}

std::string plain_file_name(std::string_view name) {
  std::string plain = replace_all(printable(name), "/", "_");
  if (plain.empty() || plain == "." || plain == "..") return "file";
  if (plain.size() <= max_name_bytes) return plain;
  const size_t dot = plain.find('.', plain.size() - max_extension_bytes);
  return shorten(plain, max_name_bytes) + (dot == std::string::npos ? "" : plain.substr(dot + 1));
}

}  // namespace paddock::triggers
