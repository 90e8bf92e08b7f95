#include "secrets/judge.h"

#include <re2/re2.h>
#include <algorithm>
#include <array>
#include <cctype>
#include <tuple>
#include "base/url_parts.h"

namespace paddock::secrets {
namespace {

constexpr size_t npos = std::string_view::npos;
constexpr size_t least_random_value = 6;
constexpr size_t least_random_word = 16;

const RE2& pattern(const RE2& compiled) {
  if (!compiled.ok()) panic(compiled.error());
  return compiled;  // NOLINT(bugprone-return-const-ref-from-parameter): each is a static
}

bool is_digit(char c) {
  return std::isdigit(static_cast<unsigned char>(c)) != 0;
}

bool is_capital(char c) {
  return std::isupper(static_cast<unsigned char>(c)) != 0;
}

// Letters as a language has them: words of some length, with vowels in them.
bool is_pronounceable(std::string_view letters) {
  size_t words = 1;
  size_t length = 0;
  size_t consonants = 0;
  for (size_t i = 0; i < letters.size(); ++i) {
    if (i > 0 && is_capital(letters[i]) && !is_capital(letters[i - 1])) {
      ++words;
      length = consonants = 0;
    }
    consonants = std::string_view("aeiouyAEIOUY").find(letters[i]) == npos ? consonants + 1 : 0;
    if (++length > 20 || (consonants > 5 && letters.size() > 10)) return false;
  }
  return words <= 2 || letters.size() >= words * 4;
}

bool is_local(std::string_view host_and_port) {
  static const RE2 local(
      R"((?i)(([\w-]+\.)*localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1?\]|host\.docker\.internal)(:\d+)?)");
  return RE2::FullMatch(host_and_port, pattern(local));
}

bool is_address(std::string_view value) {
  static const RE2 whole(R"([A-Za-z][\w+.:-]*://\S*)", RE2::Latin1);
  const bool is_list = contains(value, ",") && value.find("://") != value.rfind("://");
  return !is_list && RE2::FullMatch(value, pattern(whole));
}

// Only a PIN or a password is such a number. Under other names it is a count or a time.
bool is_setting_number(std::string_view name, std::string_view value) {
  static const RE2 of_a_person(R"((?i)(pin|pass|password|passwd|pwd|secret)$)");
  return value.size() < 8 && parse_number(value) && !RE2::PartialMatch(name, pattern(of_a_person));
}

// Calls `each` with the groups of every match.
template <size_t Groups, class Each>
void for_each_match(const RE2& expression, std::string_view text, const Each& each) {
  std::array<re2::StringPiece, Groups + 1> found;
  for (size_t at = 0;
       expression.Match(text, at, text.size(), RE2::UNANCHORED, found.data(), found.size());) {
    std::array<std::string_view, Groups + 1> groups;
    for (size_t i = 0; i <= Groups; ++i) groups[i] = {found[i].data(), found[i].size()};
    each(groups);
    at = static_cast<size_t>(found[0].data() - text.data()) + found[0].size();
  }
}

}  // namespace

Span Judge::span_of(std::string_view part) const {
  const auto begin = static_cast<size_t>(part.data() - text_.data());
  return {begin, begin + part.size()};
}

void Judge::add(std::string_view name, Span span, bool is_in_url) {
  if (span.size() == 0 || catalogue_.is_public_value(at(span))) return;
  suspects_.push_back({span, std::string(name), host, is_in_url, is_in_comment});
}

// Whether it is other than words, numbers and the signs that settings have between those.
bool Judge::looks_random(std::string_view word) const {
  if (only_declared_ || word.size() < least_random_value) return false;
  size_t codes = 0;
  const Strings pieces = split(word, "-_./:,@+*=~| ");
  for (const std::string& piece : pieces) {
    // As in "kafka1:9092" and "m5.2xlarge". By itself, it is how people make up passwords.
    static const RE2 numbered(R"([a-z]{3,12}[0-9]{1,2}|[0-9]{1,2}[a-z]{4,12})");
    if (pieces.size() > 1 && RE2::FullMatch(piece, pattern(numbered))) continue;
    const auto digits = static_cast<size_t>(std::ranges::count_if(piece, is_digit));
    if (catalogue_.is_public_value(piece)) continue;
    if (!is_word(piece, "")) {
      if (std::ranges::any_of(piece, [](char c) { return c > 0 && std::ispunct(c) != 0; }))
        return true;
    } else if (digits == piece.size()) {
      if (digits > 12) return true;
    } else if (digits == 0 ? !is_pronounceable(piece) : piece.size() > 4 || ++codes > 2) {
      return true;
    }
  }
  return false;
}

void Judge::secret(std::string_view name, Span span) {
  if (catalogue_.shows(name)) {
    shown_.push_back(span);
    return;
  }
  // What says how the rest is to be read stays.
  static const RE2 lead(R"((?i)^((?:[\w-]+: *)?(?:bearer|basic|token) +|[\w-]+: +|base64:|hex:))");
  re2::StringPiece leading;
  if (RE2::PartialMatch(at(span), pattern(lead), &leading)) span.begin += leading.size();
  add(name, span);
}

void Judge::value(std::string_view name, Span span) {
  const std::string_view text = at(span);
  if (catalogue_.shows(name)) {
    shown_.push_back(span);
    return;
  }
  if (text.empty() || catalogue_.is_public_value(text) || is_setting_number(name, text) ||
      contains(text, "-----BEGIN "))
    return;
  const bool is_path = text.starts_with('/') || text.starts_with("./") || text.starts_with("~/");
  // A list, an object, a call as in "Bash(ls:*)", fields as in "a=1;b=2", or "user:pass@tcp(host)".
  static const RE2 structured(R"([\s"'\\]|^[\[{(^]|^\w+\(.*\)$|;\w+=|@tcp\()", RE2::Latin1);
  const bool is_one_word = !RE2::PartialMatch(text, pattern(structured));
  const bool is_known = catalogue_.recognise(name, text).kind != nullptr;
  if (is_address(text)) {
    address(name, span);
  } else if (is_known || (catalogue_.is_secret_name(name) && (!is_path || looks_random(text)))) {
    secret(name, span);
  } else if (!is_one_word || contains(text, "://") || contains(text, "${")) {
    prose(span);
  } else if (!catalogue_.is_public_name(name) && looks_random(text)) {
    add(name, span);
  }
}

void Judge::prose(Span span) {
  static const RE2 addresses(R"([A-Za-z][\w+.-]*://(?:[^\s"'<>\\/]*@)?[^\s"'<>\\),]+)",
                             RE2::Latin1);
  static const RE2 pairs(
      R"re(([A-Za-z_][\w.-]*)\\?["']? *([=:]) *\\?["']?((?:(?i:bearer|basic|token) +)?[^\s"'\\;,&=][^\s"'\\;,&]*))re",
      RE2::Latin1);
  // Go's name for a database, and options of curl and mysql.
  static const RE2 logins(
      R"re(\w:([^\s"']+)@tcp\(([^()]*)\)|(?:-u|--user) +\\?["']?[\w.@-]+:([^\s"'\\)]+)|mysql[^|;]{0,200}? -p([^\s"'\\)]+))re",
      RE2::Latin1);
  for_each_match<4>(pattern(logins), at(span), [&](const auto& groups) {
    for (const size_t group : {1, 3, 4}) {
      if (!groups[group].empty() && !is_local(groups[2])) add("password", span_of(groups[group]));
    }
  });
  size_t from = span.begin;
  const auto between = [&](size_t end) {
    const Span part{from, end};
    for_each_match<3>(pattern(pairs), at(part), [&](const auto& groups) {
      // After a colon, there may just be more of a sentence.
      if (catalogue_.is_secret_name(groups[1]) && (groups[2] == "=" || looks_random(groups[3])))
        secret(groups[1], span_of(groups[3]));
    });
    random_words("", part);
  };
  for_each_match<0>(pattern(addresses), at(span), [&](const auto& groups) {
    const Span found = span_of(groups[0]);
    between(found.begin);
    address("", found);
    from = found.end;
  });
  between(span.end);
}

void Judge::random_words(std::string_view name, Span span) {
  static const RE2 words(fmt::format(R"([\w+/-]{{{},}}=*)", least_random_word));
  for_each_match<0>(pattern(words), at(span), [&](const auto& groups) {
    // In a path, one name that is long enough must look so.
    const Strings pieces = split(groups[0], groups[0].starts_with('/') ? "/" : "");
    const auto is_random = [&](const std::string& piece) {
      return piece.size() >= least_random_word && looks_random(piece);
    };
    if (std::ranges::any_of(pieces, is_random)) add(name, span_of(groups[0]));
  });
}

void Judge::address(std::string_view name, Span span) {
  // In "jdbc:postgresql://", the scheme is the second word.
  const size_t scheme_end = at(span).find("://");
  if (const size_t colon = at(span).substr(0, scheme_end).rfind(':'); colon != npos)
    span.begin += colon + 1;
  // SQL Server has its fields after the host: "sqlserver://host:1433;user=sa;password=...".
  static const RE2 with_fields(R"(^(\w+://([\w.\\:-]*));\w+=)", RE2::Latin1);
  if (re2::StringPiece start, server;
      RE2::PartialMatch(at(span), pattern(with_fields), &start, &server)) {
    if (!is_local({server.data(), server.size()})) prose({span.begin + start.size(), span.end});
    return;
  }
  auto parts = UrlParts::split(at(span));
  // What is no port is the start of a password that has a slash in it.
  static const RE2 odd_port(R"(^[^\[]*:.*\D)", RE2::Latin1);
  if (parts && !parts->user_info && RE2::PartialMatch(parts->host_and_port, pattern(odd_port)))
    parts = UrlParts::split(at(span), "");
  if (!parts) {
    random_words(name, span);
    return;
  }
  if (is_local(parts->host_and_port)) return;

  if (const auto& info = parts->user_info) {
    const std::string outer = std::exchange(host, parts->is_http() ? parts->host_and_port : "");
    const size_t begin = span.begin + parts->scheme.size() + 3;
    const size_t colon = std::min(info->find(':'), info->size());
    const Span user{begin, begin + colon};
    static const RE2 token(R"([\w-]*[0-9][\w-]*)");
    if (colon >= least_random_word && RE2::FullMatch(at(user), pattern(token)))
      add(name, user, true);
    if (colon < info->size()) add(name, {user.end + 1, begin + info->size()}, true);
    host = outer;
  }
  const std::string outer = std::exchange(host, "");
  static const RE2 fields(R"((?:([\w.-]+)=)?([^/?&;#=][^/?&;#]*))", RE2::Latin1);
  const Span rest{span.end - parts->path_and_query.size(), span.end};
  for_each_match<2>(pattern(fields), at(rest), [&](const auto& groups) {
    const std::string_view field = groups[1];
    const std::string_view given = groups[2];
    if (catalogue_.is_secret_name(field) ||
        (given.size() >= least_random_word && !catalogue_.is_public_name(field) &&
         looks_random(percent_decode(given))))
      add(name, span_of(given), true);
  });
  host = outer;
}

// The lines that say what it is stay.
void Judge::private_keys() {
  static const RE2 start(R"(-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----(?:\s|\\+[nr])*)");
  static const RE2 blanks(R"((?:\s|\\+[nr])*$)", RE2::Latin1);
  size_t done_until = 0;
  for_each_match<0>(pattern(start), text_, [&](const auto& groups) {
    Span body{span_of(groups[0]).end, 0};
    if (body.begin < done_until) return;
    body.end = done_until = std::min(text_.find("-----END ", body.begin), text_.size());
    re2::StringPiece trailing;
    if (pattern(blanks).Match(at(body), 0, body.size(), RE2::UNANCHORED, &trailing, 1))
      body.end -= trailing.size();
    add(private_key_name, body);
  });
}

std::vector<Suspect> Judge::verdict() && {
  host.clear();
  is_in_comment = false;
  private_keys();
  for (const Span& span : catalogue_.find_keys(text_)) add("", span);
  // Of two that begin together the longer comes first, and of two equal ones that with the name.
  std::ranges::sort(suspects_, {}, [](const Suspect& suspect) {
    return std::tuple(suspect.span.begin, npos - suspect.span.end, suspect.name.empty(),
                      suspect.host.empty());
  });
  std::vector<Suspect> apart;
  auto shown = shown_.begin();
  for (Suspect& suspect : suspects_) {
    while (shown != shown_.end() && shown->end <= suspect.span.begin) ++shown;
    if (shown != shown_.end() && shown->begin <= suspect.span.begin &&
        suspect.span.end <= shown->end)
      continue;
    if (apart.empty() || apart.back().span.end <= suspect.span.begin) {
      apart.push_back(std::move(suspect));
    } else {
      apart.back().span.end = std::max(apart.back().span.end, suspect.span.end);
    }
  }
  return apart;
}

}  // namespace paddock::secrets
