#include "mcp/serving.h"

#include "base/crypto.h"
#include "generated/version.h"
#include "http/json_reply.h"
#include "mcp/messages.h"

namespace paddock::mcp {
namespace {

constexpr std::string_view stateless_revision = "2026-07-28";
constexpr int parse_error = -32700;
constexpr int method_not_found = -32601;
constexpr int unsupported_revision = -32022;

Strings handshake_revisions() {
  return {"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"};
}

JsonObject server_info() {
  return {{"name", "paddock"}, {"version", version}};
}

std::string revision_of(const Rpc& rpc) {
  return text_of(member(rpc.params, "_meta"), "io.modelcontextprotocol/protocolVersion");
}

// The body decides. A header that says something else may have misled a proxy on the way.
std::optional<http::Response> check_envelope(const http::Headers& headers, const Rpc& rpc) {
  const auto differs = [&](std::string_view header, const std::string& value) {
    return headers.has(header) && headers.get(header) != value &&
           headers.get(header) != fmt::format("=?base64?{}?=", base64_encode(value));
  };
  std::string revision = revision_of(rpc);
  if (differs("mcp-method", rpc.method) ||
      (rpc.method == "tools/call" && differs("mcp-name", text_of(rpc.params, "name"))) ||
      (!revision.empty() && differs("mcp-protocol-version", revision))) {
    return rpc.refuse(400, header_mismatch, "an Mcp header differs from the body");
  }
  if (revision.empty()) revision = headers.get("mcp-protocol-version");
  Strings known = handshake_revisions();
  known.emplace(known.begin(), stateless_revision);
  if (revision.empty() || contains(known, revision)) return std::nullopt;
  return rpc.refuse(400, unsupported_revision, "that revision of MCP is not supported",
                    JsonObject{{"supported", to_json(known)}, {"requested", revision}});
}

}  // namespace

std::optional<http::Response> Rpc::read(const http::Headers& headers, std::string_view text) {
  const auto json = parse_json(text);
  if (!json) return refuse(400, parse_error, json.error().message);
  if (text_of(*json, "jsonrpc") != "2.0" || text_of(*json, "method").empty() ||
      member(*json, "id").is_structured())
    return refuse(400, invalid_request, "send one JSON-RPC 2.0 request at a time");
  *this = {member(*json, "id"), text_of(*json, "method"), member(*json, "params")};
  if (id.is_null()) return std::nullopt;
  return check_envelope(headers, *this);
}

bool Rpc::is_stateless() const {
  return revision_of(*this) == stateless_revision;
}

Json Rpc::reply(JsonObject result) const {
  if (is_stateless() || method == "server/discover") {
    result["resultType"] = "complete";
    result["_meta"] = JsonObject{{"io.modelcontextprotocol/serverInfo", server_info()}};
    if (method != "tools/call") result.insert({{"ttlMs", 0}, {"cacheScope", "private"}});
  }
  return JsonObject{{"jsonrpc", "2.0"}, {"id", id}, {"result", std::move(result)}};
}

http::Response Rpc::refuse(int status, int code, std::string_view why, const Json& data) const {
  JsonObject error{{"code", code}, {"message", printable(shorten(why, 300))}};
  if (!data.is_null()) error["data"] = data;
  return http::json_reply(status,
                          JsonObject{{"jsonrpc", "2.0"}, {"id", id}, {"error", std::move(error)}});
}

http::Response Rpc::answer_the_rest(const std::string& instructions) const {
  if (method == "ping") return http::json_reply(200, reply({}));
  JsonObject result{{"capabilities", JsonObject{{"tools", JsonObject()}}},
                    {"instructions", instructions}};
  if (method == "server/discover") {
    result["supportedVersions"] = to_json(Strings{std::string(stateless_revision)});
    return http::json_reply(200, reply(std::move(result)));
  }
  if (method != "initialize")
    return refuse(is_stateless() ? 404 : 200, method_not_found, "there is no method " + method);
  const Strings known = handshake_revisions();
  const std::string wanted = text_of(params, "protocolVersion");
  result["protocolVersion"] = contains(known, wanted) ? wanted : known.front();
  result["serverInfo"] = server_info();
  http::Response response = http::json_reply(200, reply(std::move(result)));
  response.headers.add("Mcp-Session-Id", hex(random_bytes(16)));
  return response;
}

}  // namespace paddock::mcp
