#include "base/url_parts.h"

#include <fmt/format.h>

#include <boost/url/encode.hpp>
#include <boost/url/grammar/alnum_chars.hpp>
#include <boost/url/grammar/lut_chars.hpp>
#include <boost/url/parse.hpp>

#include "base/text.h"

namespace paddock {
namespace {

namespace urls = boost::urls;

// Boost.URL takes only what RFC 3986 allows, and real clients also send '|', '{', UTF-8 and stray
// '%'. So it is given the text with all but the delimiters escaped, and one decoding gives each
// part back as it was written.
std::string escaped_url(std::string_view text, std::string_view never_in_password) {
  constexpr std::string_view opening = "://";
  constexpr urls::grammar::lut_chars plain(urls::grammar::alnum_chars);
  if (!contains(text, opening)) return "";
  std::string escaped(text.substr(0, text.find(opening) + opening.size()));
  text.remove_prefix(escaped.size());
  const size_t at = text.substr(0, text.find_first_of(never_in_password)).rfind('@');
  if (at != std::string_view::npos) {
    escaped += urls::encode(text.substr(0, at), plain) + '@';
    text.remove_prefix(at + 1);
  }
  return escaped + urls::encode(text, plain + "/?");
}

}  // namespace

std::optional<UrlParts> UrlParts::split(std::string_view text, std::string_view never_in_password) {
  const std::string escaped = escaped_url(text, never_in_password);
  const auto url = urls::parse_uri(escaped);
  if (!url || !url->has_authority()) return std::nullopt;
  UrlParts parts{.scheme = lower(url->scheme()),
                 .host_and_port = url->encoded_host().decode(),
                 .path_and_query = url->encoded_target().decode()};
  if (url->has_userinfo()) parts.user_info = url->encoded_userinfo().decode();
  return parts;
}

// Boost 1.81's own encoded_authority() decodes one byte short where there is an '@'.
std::string UrlParts::authority() const {
  return user_info ? fmt::format("{}@{}", *user_info, host_and_port) : host_and_port;
}

std::string UrlParts::target() const {
  return path_and_query.starts_with('/') ? path_and_query : "/" + path_and_query;
}

}  // namespace paddock
