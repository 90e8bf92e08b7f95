#include "egress/graphql_gate.h"

#include "base/json.h"
#include "base/json_slices.h"
#include "base/units.h"

namespace paddock::egress {
namespace {

constexpr size_t max_query_bytes = mib;

// An operation that is no query must spell its keyword out. Looking for the word anywhere, in
// strings and comments too, cannot disagree with a server on where those end.
bool has_only_queries(std::string_view document) {
  const auto is_in_name = [&](size_t at, std::string_view extra) {
    const char c = at < document.size() ? document[at] : ' ';
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
           extra.find(c) != std::string_view::npos;
  };
  for (const std::string_view word : {"mutation", "subscription"}) {
    for (size_t at = document.find(word); at != std::string_view::npos;
         at = document.find(word, at + 1)) {
      if ((at == 0 || !is_in_name(at - 1, "_")) && !is_in_name(at + word.size(), "_0123456789"))
        return false;
    }
  }
  return !trim(document).empty() && !contains(document, "\\u");
}

bool is_plain_json_post(const http::Request& request) {
  int types = 0;
  for (const auto& [name, value] : request.headers) {
    const std::string header = replace_all(lower(name), "_", "-");
    if (header == "content-encoding") return false;
    if (header != "content-type") continue;
    const std::string type = replace_all(lower(value), " ", "");
    if (type != "application/json" && type != "application/json;charset=utf-8") return false;
    ++types;
  }
  // A server may take the document from the URL's query instead.
  return types == 1 && !request.is_websocket && !contains(request.target, "?");
}

}  // namespace

bool is_graphql_read(std::string_view body) {
  const auto json = parse_json(body);
  const auto members = split_object(body);
  if (!json || !json->is_object() || !members || members->size() != json->get_object().size())
    return false;
  // Any other member could name a document that the server has stored.
  for (const auto& entry : json->get_object()) {
    if (!contains(Strings{"query", "variables", "operationName"}, entry.key())) return false;
  }
  return has_only_queries(text_of(*json, "query"));
}

Task<Status> check_graphql_read(http::Request& request, http::Allowance::Share& counted) {
  if (!is_plain_json_post(request)) co_return fail(Fault::Denied, "it is not plain JSON");
  CO_ASSIGN(std::string body,
            co_await http::hold_whole(request.body.get(), max_query_bytes, counted));
  if (request.body && !request.body->trailers().empty())
    co_return fail(Fault::Invalid, "a request's trailers are not forwarded");
  const bool only_reads = is_graphql_read(body);
  request.body = http::string_body(std::move(body));
  if (!only_reads) co_return fail(Fault::Denied, "it is not only a query");
  co_return done;
}

}  // namespace paddock::egress
