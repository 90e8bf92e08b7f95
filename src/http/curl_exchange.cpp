#include "http/curl_exchange.h"

#include <algorithm>

namespace paddock::http {
namespace {

constexpr Duration longest_connecting = 30s;  // with the proxy's tunnel and TLS
constexpr curl_off_t longest_retry_seconds = 365 * 86400;

// Has libcurl take these addresses for the name, in place of looking it up.
Strings pinned(const std::string& host, std::uint16_t port, const std::vector<Address>& addresses) {
  if (Address::parse(host)) return {};
  Strings texts;
  for (const Address& address : addresses)
    texts.push_back(address.is_v4() ? address.text() : fmt::format("[{}]", address.text()));
  // With the plus sign, it forgets them again.
  return {fmt::format("+{}:{}:{}", host, port, join(texts, ","))};
}

// To libcurl, "Name;" is an empty field, and "Name:" leaves out one that it would add itself.
Strings lines_of(const Headers& headers) {
  Strings lines{"Expect:"};
  if (!headers.has("content-type")) lines.emplace_back("Content-Type:");
  for (const auto& [name, value] : headers)
    lines.push_back(value.empty() ? name + ";" : fmt::format("{}: {}", name, value));
  return lines;
}

}  // namespace

CurlExchange::~CurlExchange() {
  curl_.easy_cleanup(easy_);
  for (curl_slist* list : lists_) curl_.slist_free_all(list);
}

template <class Value>
void CurlExchange::set(CURLoption option, Value value) {
  if (refused_option_ == CURLE_OK) refused_option_ = curl_.easy_setopt(easy_, option, value);
}

void CurlExchange::set_list(CURLoption option, const Strings& lines) {
  curl_slist*& list = lists_.emplace_back();
  for (const std::string& line : lines) {
    curl_slist* longer = curl_.slist_append(list, line.c_str());
    if (longer == nullptr) panic("out of memory");
    list = longer;
  }
  set(option, list);
}

template <class Value>
Value CurlExchange::info(CURLINFO what) const {
  Value value = 0;
  curl_.easy_getinfo(easy_, what, &value);
  return value;
}

Result<CURL*> CurlExchange::prepare(const std::string& roots_file) {
  for (const auto& [name, value] : attempt_.call.headers) {
    if (printable(value, "\t") != value)
      return fail("its {} header holds a control character", name);
  }
  const auto left =
      std::chrono::ceil<Duration>(attempt_.deadline - std::chrono::steady_clock::now());
  if (left <= 0ms) return overdue(attempt_.call);
  if (easy_ == nullptr) return fail("cannot set up libcurl");
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_ERRORBUFFER, detail_.data());
  set(CURLOPT_TIMEOUT_MS, static_cast<long>(left.count()));
  set(CURLOPT_CONNECTTIMEOUT_MS, static_cast<long>(longest_connecting.count()));
  set(CURLOPT_WRITEFUNCTION, &take_body);
  set(CURLOPT_WRITEDATA, this);
  set_route();
  set_trust(roots_file);
  set_request();
  if (refused_option_ != CURLE_OK)
    return fail("libcurl refuses a setting: {}", curl_.easy_strerror(refused_option_));
  return easy_;
}

void CurlExchange::set_route() {
  const Destination& server = attempt_.call.destination;
  // Left unset, these two would be read from the environment.
  set(CURLOPT_PROXY, "");
  set(CURLOPT_NOPROXY, "");
  if (const UpstreamProxy* proxy = attempt_.proxy) {
    set(CURLOPT_PROXY, ("http://" + authority_of({false, proxy->host, proxy->port})).c_str());
    set_list(CURLOPT_RESOLVE, pinned(proxy->host, proxy->port, attempt_.addresses));
    if (!proxy->authorization.empty()) {
      set_list(CURLOPT_PROXYHEADER,
               {fmt::format("Proxy-Authorization: {}", proxy->authorization.reveal())});
    }
  } else {
    set_list(CURLOPT_RESOLVE, pinned(server.host, server.port, attempt_.addresses));
  }
  set(CURLOPT_OPENSOCKETFUNCTION, &open_socket);
  set(CURLOPT_OPENSOCKETDATA, this);
  set(CURLOPT_FOLLOWLOCATION, 0L);
  // libcurl finds a kept connection by its name, whatever the address. And if such a one dies
  // before the reply, it sends the request again by itself, which a POST must not be.
  const long is_alone = attempt_.call.screen || attempt_.call.method == "POST" ? 1 : 0;
  set(CURLOPT_FRESH_CONNECT, is_alone);
  set(CURLOPT_FORBID_REUSE, is_alone);
}

void CurlExchange::set_trust(const std::string& roots_file) {
  set(CURLOPT_CAINFO, roots_file.c_str());
  // A distribution's build also trusts a folder of its own.
  set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
  set(CURLOPT_SSLVERSION, static_cast<long>(CURL_SSLVERSION_TLSv1_2));
}

void CurlExchange::set_request() {
  const Call& call = attempt_.call;
  const std::string url = fmt::format("{}://{}{}", call.destination.tls ? "https" : "http",
                                      authority_of(call.destination), call.target);
  set(CURLOPT_URL, url.c_str());
  set(CURLOPT_PATH_AS_IS, 1L);
  // 7.88 can hang at the end of an upload over HTTP/2.
  set(CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1));
  set(CURLOPT_CUSTOMREQUEST, call.method.c_str());
  if (call.method == "HEAD") set(CURLOPT_NOBODY, 1L);
  if (call.method == "POST" || call.method == "PUT" || !call.body.empty()) {
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(call.body.size()));
    set(CURLOPT_POSTFIELDS, call.body.data());
  }
  set(CURLOPT_USERAGENT, "paddock");
  if (call.needs_plain_reply) set(CURLOPT_ACCEPT_ENCODING, "identity");
  set_list(CURLOPT_HTTPHEADER, lines_of(call.headers));
}

// All tries share libcurl's memory of names, so this is what holds each to its own addresses.
curl_socket_t CurlExchange::open_socket(void* self, curlsocktype /*purpose*/,
                                        curl_sockaddr* target) {
  const std::vector<Address>& allowed = static_cast<CurlExchange*>(self)->attempt_.addresses;
  const auto address = Address::from_socket(&target->addr);
  if (!address || std::ranges::find(allowed, *address) == allowed.end()) return CURL_SOCKET_BAD;
  return socket(target->family, target->socktype | SOCK_CLOEXEC, target->protocol);
}

size_t CurlExchange::take_body(char* data, size_t /*unit*/, size_t count, void* self) {
  auto& exchange = *static_cast<CurlExchange*>(self);
  exchange.is_too_large_ = exchange.body_.size() + count > exchange.attempt_.call.limit;
  if (exchange.is_too_large_) return 0;
  exchange.body_.append(data, count);
  return count;
}

// libcurl's own sentences mostly hold times, which would make each failure look like a new one.
Error CurlExchange::failure(CURLcode code) const {
  if (is_too_large_) {
    return fail(Fault::TooLarge, "the body is larger than {}",
                format_size(static_cast<std::int64_t>(attempt_.call.limit)));
  }
  if (const long status = info<long>(CURLINFO_HTTP_CONNECTCODE); status >= 300)
    return fail("the upstream proxy answered {}", status);
  if (code == CURLE_PEER_FAILED_VERIFICATION)
    return fail("its certificate is not accepted: {}", printable(detail_.data()));
  if (code == CURLE_SSL_CONNECT_ERROR) return fail("TLS: {}", printable(detail_.data()));
  const std::string whom = attempt_.proxy != nullptr ? " to the upstream proxy" : "";
  if (code == CURLE_OPERATION_TIMEDOUT) {
    const bool was_connected = info<long>(CURLINFO_REQUEST_SIZE) > 0;
    if (was_connected || attempt_.call.timeout <= longest_connecting) return overdue(attempt_.call);
    return fail(Fault::Timeout, "cannot connect{} within {}", whom,
                format_duration(longest_connecting));
  }
  const auto cause = static_cast<int>(info<long>(CURLINFO_OS_ERRNO));
  if (code == CURLE_COULDNT_CONNECT && cause != 0)
    return Error{error_from_code(cause, "cannot connect" + whom).message};
  return fail("{}", curl_.easy_strerror(code));
}

Result<Reply> CurlExchange::outcome(CURLcode code) {
  if (code != CURLE_OK) return failure(code);
  Reply reply{static_cast<int>(info<long>(CURLINFO_RESPONSE_CODE)), {}, std::move(body_)};
  if (reply.status == 407 && attempt_.proxy != nullptr && !attempt_.call.destination.tls)
    return fail("the upstream proxy answered 407");
  curl_header* field = nullptr;
  while ((field = curl_.easy_nextheader(easy_, CURLH_HEADER, -1, field)) != nullptr)
    reply.headers.add(field->name, field->value);
  reply.retry_after =
      1s * std::clamp<curl_off_t>(info<curl_off_t>(CURLINFO_RETRY_AFTER), 0, longest_retry_seconds);
  return reply;
}

}  // namespace paddock::http
