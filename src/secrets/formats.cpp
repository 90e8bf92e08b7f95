#include "secrets/formats.h"

#include <algorithm>
#include <boost/json/parse.hpp>
#include "base/json.h"
#include "secrets/assignments.h"

namespace paddock::secrets {
namespace {

// The string whose quote is at `at`, without its quotes.
Span string_at(std::string_view text, size_t at) {
  size_t end = at + 1;
  while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
  return {at + 1, std::min(end, text.size())};
}

Status check_json(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  if (trim(text).empty()) return done;
  boost::json::parse_options options;
  options.max_depth = max_json_depth;
  options.allow_comments = options.allow_trailing_commas = options.allow_invalid_utf8 = true;
  boost::system::error_code error;
  boost::json::parse(text, error, {}, options);
  return error ? Status(fail(Fault::Invalid, "it is not JSON")) : done;
}

// The parser does not say where a value stands, so this goes through what it has accepted.
Status read_json(Judge& judge) {
  const std::string_view text = judge.text();
  TRY(check_json(text));
  std::vector<std::string_view> names{""};  // of the member that is being read, at each depth
  std::string_view option;                  // in a command line: "--token", "..."
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '{' || text[at] == '[') names.push_back(names.back());
    if (text[at] == '}' || text[at] == ']') names.pop_back();
    if (text[at] == '/') {
      const size_t end = text[at + 1] == '*' ? text.find("*/", at + 2) + 1 : text.find('\n', at);
      judge.prose({at, std::min(end, text.size())});
      at = std::min(end, text.size());
    } else if (text[at] == '"') {
      const Span span = string_at(text, at);
      at = span.end;
      const size_t next = text.find_first_not_of(" \t\r\n", at + 1);
      if (next != std::string_view::npos && text[next] == ':') {
        names.back() = judge.at(span).substr(span.size() - std::min(span.size(), max_name_bytes));
        if (contains(judge.at(span), "://")) judge.prose(span);
        option = {};
        continue;
      }
      judge.value(option.empty() ? names.back() : option, span);
      const bool is_option = judge.at(span).starts_with("--") && !contains(judge.at(span), "=");
      option = is_option ? judge.at(span) : std::string_view();
    }
  }
  return done;
}

// It may be an entry that is no longer used.
void read_netrc_comment(Judge& judge, Span comment) {
  constexpr std::string_view keyword = "password ";
  const std::string_view text = judge.at(comment);
  const size_t at = text.rfind(keyword);
  const std::string_view last =
      at == std::string_view::npos ? "" : trim(text.substr(at + keyword.size()));
  if (!last.empty() && !contains(last, " ")) {
    const size_t begin = comment.begin + text.rfind(last);
    judge.secret("password", {begin, begin + last.size()});
  }
  judge.prose(comment);
}

void read_netrc(Judge& judge) {
  const std::string_view text = judge.text();
  constexpr std::string_view blanks = " \t\r\n";
  std::string_view keyword;
  const size_t start = text.starts_with("\xEF\xBB\xBF") ? 3 : 0;
  for (size_t at = text.find_first_not_of(blanks, start); at != std::string_view::npos;
       at = text.find_first_not_of(blanks, at + 1)) {
    if (text[at] == '#' && keyword != "password") {
      const Span comment{at, std::min(text.find_first_of("\r\n", at), text.size())};
      judge.is_in_comment = true;
      read_netrc_comment(judge, comment);
      judge.is_in_comment = false;
      at = comment.end;
      continue;
    }
    const Span word = text[at] == '"'
                          ? string_at(text, at)
                          : Span{at, std::min(text.find_first_of(blanks, at), text.size())};
    at = word.end;
    if (keyword == "machine") {
      judge.host = judge.at(word);
    } else if (keyword == "password" || keyword == "account") {
      judge.secret(keyword, word);
    } else {
      judge.prose(word);
      if (judge.at(word) == "default") judge.host.clear();
    }
    const bool was_value = contains(Strings{"machine", "login", "password", "account"}, keyword);
    keyword = was_value ? std::string_view() : judge.at(word);
  }
}

// Without PEM's headings, each line is a key.
void read_key_file(Judge& judge) {
  const std::string_view text = judge.text();
  if (contains(text, "-----BEGIN ")) return;
  for (size_t at = 0; at < text.size();) {
    const size_t end = std::min(text.find_first_of("\r\n", at), text.size());
    if (text[at] == '#') {
      judge.prose({at, end});
    } else {
      judge.secret("a key", {at, end});
    }
    at = end + 1;
  }
}

// Translations and data have such files' names too, so one of its values must surely be a key.
std::vector<Suspect> if_keyed(const Catalogue& catalogue, std::string_view text) {
  Judge judge(catalogue, text, false);
  ignore(read_json(judge));
  std::vector<Suspect> suspects = std::move(judge).verdict();
  const auto is_sure = [&](const Suspect& suspect) {
    const std::string_view value = text.substr(suspect.span.begin, suspect.span.size());
    return suspect.name == private_key_name || catalogue.recognise("", value).by_shape ||
           (catalogue.is_secret_name(suspect.name) && value.size() >= 8 && !contains(value, " ") &&
            value.find_first_of("0123456789") != std::string_view::npos);
  };
  if (std::ranges::none_of(suspects, is_sure)) suspects.clear();
  return suspects;
}

}  // namespace

Result<std::vector<Suspect>> find_suspects(const Catalogue& catalogue, std::string_view format,
                                           std::string_view text) {
  if (text.empty()) return std::vector<Suspect>();
  if (format == "json_if_keyed") return if_keyed(catalogue, text);
  if (format == "whole") return fail(Fault::Invalid, "all of it is a key");
  if (text.find('\0') != std::string_view::npos) return fail(Fault::Invalid, "it is not text");
  // A repository's settings are full of names and hashes that git needs.
  Judge judge(catalogue, text, format == "git");
  if (format == "json") {
    TRY(read_json(judge));
  } else if (format == "netrc") {
    read_netrc(judge);
  } else if (format == "key") {
    read_key_file(judge);
  } else {
    TRY(read_assignments(judge));
  }
  return std::move(judge).verdict();
}

}  // namespace paddock::secrets
