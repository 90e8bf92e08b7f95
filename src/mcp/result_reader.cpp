#include "mcp/result_reader.h"

#include "base/json.h"
#include "base/json_slices.h"
#include "base/url_parts.h"
#include "contract/events/tools.h"

namespace paddock::mcp {
namespace {

constexpr size_t max_expected = 1024;

}  // namespace

ResultReader::~ResultReader() {
  const auto found = means_.streams.find(address_);
  if (found != means_.streams.end() && found->second == this) means_.streams.erase(found);
}

void ResultReader::expect(const Call& call, const std::string& approval) {
  if (expected_.size() >= max_expected) expected_.erase(expected_.begin());
  expected_[canonical_id(call.message.id)] = {shorten(call.message.tool, 200), call.digest,
                                              approval};
}

void ResultReader::on_endpoint(const std::string& address) {
  if (!address_.empty()) return;
  std::string target = address;
  if (const auto url = UrlParts::split(address); url && url->is_http()) {
    target = url->target();
  } else if (!address.starts_with('/')) {
    target.insert(0, address.starts_with('?') ? path_ : path_.substr(0, path_.rfind('/') + 1));
  }
  address_ = address_of(destination_, target);
  means_.streams[address_] = this;
}

Task<std::optional<std::string>> ResultReader::on_message(std::string_view message) {
  struct Findings {
    std::optional<std::string> filtered;
    std::string id;
    std::string gist;
    bool asks = false;
    std::string request_state;
  };
  // A worker must not see the profile being replaced.
  const std::vector<policy::ToolRule> rules = means_.profile.tools;
  const bool awaits = !expected_.empty();
  const auto look = [&] {
    Findings found{without_denied_tools(message, rules, server_)};
    if (!awaits || !lenient::value_at(message, "method").empty()) return found;
    const std::string_view result = lenient::value_at(message, "result");
    found.id = canonical_id(lenient::value_at(message, "id"));
    found.gist = gist_of(message);
    found.asks = unquoted(lenient::value_at(result, "resultType")) == "input_required";
    if (found.asks) found.request_state = unquoted(lenient::value_at(result, "requestState"));
    return found;
  };
  Findings found;
  if (message.size() > max_read_in_place) {
    found = co_await means_.workers.run(look);
  } else {
    found = look();
  }
  if (const auto call = expected_.extract(found.id)) {
    if (found.asks)
      means_.tickets.issue(call.mapped().digest, found.request_state, call.mapped().approval);
    const events::Entry event =
        events::tool_result({.call = printable(shorten(call_name(found.id), 100)),
                             .tool = call.mapped().tool,
                             .server = server_,
                             .bytes = std::ssize(message),
                             .text = found.gist});
    co_await store::record_quietly(means_.timeline, event);
  }
  co_return std::move(found.filtered);
}

}  // namespace paddock::mcp
