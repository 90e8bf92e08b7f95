#include "policy/request.h"

#include <algorithm>
#include <cctype>

namespace paddock::policy {
namespace {

constexpr std::string_view receive_pack = "receive-pack";
constexpr size_t max_paths = 3;
// More than there are methods, so a request that reaches this already fails every list of them.
constexpr size_t max_unknown_methods = 32;

// Gateways and frameworks turn '-', '_', '.' and ' ' in a name into one another.
std::string letters_of(std::string_view name) {
  std::string letters = lower(name);
  std::erase_if(letters, [](char c) { return std::isalpha(static_cast<unsigned char>(c)) == 0; });
  return letters;
}

bool overrides_method(const std::string& letters) {
  static const Strings names{"xhttpmethodoverride", "xhttpmethod", "xmethodoverride",
                             "httpmethodoverride",  "httpmethod",  "methodoverride"};
  return contains(names, letters);
}

std::string decode_field(std::string_view text) {
  return percent_decode(percent_decode(replace_all(text, "+", " ")));
}

}  // namespace

RequestReadings::RequestReadings(std::string_view method, std::string_view target)
    : methods_{upper(method)} {
  const size_t mark = std::min(target.find('?'), target.size());
  paths_.emplace_back(target.substr(0, mark));
  for (const std::string& field : split(target.substr(mark), "?&;")) {
    const size_t equals = field.find('=');
    if (equals == std::string::npos) continue;
    const std::string name = lower(decode_field(field.substr(0, equals)));
    const std::string value = decode_field(field.substr(equals + 1));
    if (letters_of(name) == "service" && contains(lower(value), receive_pack)) {
      mentions_receive_pack_ = true;
    }
    // A plain "method" more often names a remote procedure.
    const bool overrides = name == "method"
                               ? is_method(trim(value))
                               : letters_of(name) == "method" || overrides_method(letters_of(name));
    if (overrides) add_method(value);
  }
}

void RequestReadings::add_header(std::string_view name, std::string_view value) {
  const std::string letters = letters_of(name);
  if (overrides_method(letters)) add_method(value);
  if (letters == "contenttype" && contains(lower(value), receive_pack)) {
    mentions_receive_pack_ = true;
  }
  if ((letters == "xoriginalurl" || letters == "xrewriteurl") && paths_.size() <= max_paths) {
    // What is not plainly a path, or is one too many, counts as leading anywhere.
    const bool readable = value.starts_with('/') && paths_.size() < max_paths;
    paths_.emplace_back(readable ? value.substr(0, value.find('?')) : "/..");
  }
}

void RequestReadings::add_method(std::string_view method) {
  for (const std::string& word : split(upper(method), ", \t\r\n\"")) {
    if (!contains(methods_, word) && (methods_.size() < max_unknown_methods || is_method(word))) {
      methods_.push_back(word);
    }
  }
}

bool RequestReadings::surely_match(const Rule& rule) const {
  const auto listed = [&](const std::string& method) { return contains(rule.methods, method); };
  return (rule.methods.empty() || std::ranges::all_of(methods_, listed)) &&
         std::ranges::all_of(paths_,
                             [&](const auto& path) { return path.surely_match(rule.path); });
}

bool RequestReadings::may_match(const Rule& rule) const {
  const auto listed = [&](const std::string& method) { return contains(rule.methods, method); };
  return (rule.methods.empty() || std::ranges::any_of(methods_, listed)) &&
         std::ranges::any_of(paths_, [&](const auto& path) { return path.may_match(rule.path); });
}

bool RequestReadings::may_name_receive_pack() const {
  return mentions_receive_pack_ || std::ranges::any_of(paths_, [](const auto& path) {
           return path.may_contain(receive_pack);
         });
}

}  // namespace paddock::policy
