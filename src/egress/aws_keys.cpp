#include <algorithm>

#include "base/json.h"
#include "egress/aws.h"
#include "egress/sources.h"

namespace paddock::egress {
namespace {

// Windows writes byte order marks, and UTF-16. All that matters in these files is ASCII.
std::string plain_text(std::string_view text) {
  for (const std::string_view mark : {"\xEF\xBB\xBF", "\xFF\xFE", "\xFE\xFF"}) {
    if (text.starts_with(mark)) text.remove_prefix(mark.size());
  }
  std::string plain(text);
  std::erase(plain, '\0');
  return plain;
}

// One entry of a source, under the name that the source's own format gives it.
struct Entry {
  std::string name;
  std::string value;
};

Result<AwsSource> make_source(const Entry& id, const Entry& secret, const Entry& token,
                              const Entry& expiry) {
  for (const Entry* entry : {&id, &secret}) {
    if (entry->value.empty()) return fail(Fault::Invalid, "{} is missing", entry->name);
  }
  // These two are put into headers.
  for (const Entry* entry : {&id, &token}) {
    if (std::ranges::any_of(entry->value, [](char c) { return c <= ' ' || c > '~'; })) {
      return fail(Fault::Invalid, "{} holds a space or an unprintable character", entry->name);
    }
  }
  AwsSource source{{id.value, Secret(secret.value), Secret(token.value)}, parse_time(expiry.value)};
  if (!expiry.value.empty() && !source.expires_at_ms) {
    return fail(Fault::Invalid, "{} is not a time such as 2030-01-31T12:00:00Z", expiry.name);
  }
  return source;
}

Result<AwsSource> from_json(std::string_view text) {
  const auto json = parse_json(text);
  if (!json) return fail(Fault::Invalid, "the AWS keys begin like JSON but are not valid JSON");
  // `aws sts assume-role` prints the same members one level down.
  const Json& nested = member(*json, "Credentials");
  const auto entry = [&](const char* name) {
    return Entry{name, text_of(nested.is_object() ? nested : *json, name)};
  };
  // The roles of EC2 and ECS call it Token.
  const Entry token = entry(entry("SessionToken").value.empty() ? "Token" : "SessionToken");
  return make_source(entry("AccessKeyId"), entry("SecretAccessKey"), token, entry("Expiration"));
}

std::string_view bare_value(std::string_view text) {
  for (const std::string_view comment : {" #", " ;", "\t#", "\t;"}) {
    text = text.substr(0, text.find(comment));
  }
  text = trim(text);
  const bool quoted =
      text.size() >= 2 && (text[0] == '"' || text[0] == '\'') && text.back() == text[0];
  return quoted ? text.substr(1, text.size() - 2) : text;
}

// Entries before the first section are kept under the empty name.
std::map<std::string, StringMap> read_sections(std::string_view text) {
  std::map<std::string, StringMap> sections;
  std::string section;
  for (const std::string& whole_line : split(text, "\r\n")) {
    std::string_view line = trim(whole_line);
    if (line.starts_with('#') || line.starts_with(';')) continue;
    if (line.starts_with('[')) {
      line = trim(line.substr(1, line.find(']') - 1));
      if (line.starts_with("profile ")) line.remove_prefix(8);
      section = bare_value(line);
      sections.try_emplace(section);
    } else if (const size_t mark = line.find_first_of("=:"); mark != std::string_view::npos) {
      const Strings words = split(line.substr(0, mark), " \t");  // the first may be "export"
      if (!words.empty())
        sections[section][lower(words.back())] = bare_value(line.substr(mark + 1));
    }
  }
  return sections;
}

Result<AwsSource> from_sections(std::string_view text, const std::string& profile) {
  auto sections = read_sections(text);
  if (sections.empty()) {
    return fail(Fault::Invalid, "expected AWS keys, as in ~/.aws/credentials or as JSON");
  }
  const auto found = sections.find(sections.size() == 1 && sections.contains("") ? "" : profile);
  if (found == sections.end()) return fail(Fault::Invalid, "there is no profile [{}]", profile);
  StringMap& values = found->second;
  const auto entry = [&](const char* name) { return Entry{name, values[name]}; };
  for (const char* indirect : {"role_arn", "sso_session", "sso_start_url", "credential_process"}) {
    if (values.contains(indirect) && !values.contains("aws_access_key_id")) {
      return fail(Fault::Invalid,
                  "the profile [{}] has {} and no keys: use from = \"command:aws configure "
                  "export-credentials --profile {}\"",
                  profile, indirect, profile);
    }
  }
  return make_source(
      entry("aws_access_key_id"), entry("aws_secret_access_key"),
      entry(values.contains("aws_session_token") ? "aws_session_token" : "aws_security_token"),
      entry("aws_credential_expiration"));
}

}  // namespace

Result<AwsSource> parse_aws_keys(std::string_view text, const std::string& profile) {
  const std::string plain = plain_text(text);
  if (trim(plain).starts_with('{')) return from_json(plain);
  return from_sections(plain, profile.empty() ? "default" : profile);
}

}  // namespace paddock::egress
