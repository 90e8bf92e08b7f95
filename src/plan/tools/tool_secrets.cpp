#include "plan/tools/tool_secrets.h"

#include <re2/re2.h>

namespace paddock::plan {

bool KeySpotter::finds_one_in(std::string_view text) const {
  if (!catalogue_) return false;
  if (!catalogue_->find_keys(text).empty()) return true;
  // This is code, where "key = value" is no secret: only a variable's name and a literal count.
  static const RE2 assignment(R"re(\b([A-Z][A-Z0-9_]+)(?:=["']?| = ["'])([^\s"'$`(){}]{8,}))re");
  static const RE2 login(R"re(://[^\s/:@]+:([^\s/@"'$`{}%<]{4,})@)re");
  std::string name;
  std::string value;
  for (re2::StringPiece rest(text.data(), text.size());
       RE2::FindAndConsume(&rest, assignment, &name, &value);) {
    if (catalogue_->is_secret_name(name) && !catalogue_->is_public_name(name) &&
        !catalogue_->shows(name) && !catalogue_->is_public_value(value) &&
        !value.starts_with('/') && !value.starts_with('~'))
      return true;
  }
  // In lower case, only a quoted literal with a digit does.
  static const RE2 literal(R"re(\b([a-z]\w+)(?: ?=|":) ?["']([^\s"'$`(){}%<]{8,})["'])re");
  for (re2::StringPiece rest(text.data(), text.size());
       RE2::FindAndConsume(&rest, literal, &name, &value);) {
    if (catalogue_->is_secret_name(name) && !catalogue_->is_public_name(name) &&
        !catalogue_->shows(name) && !catalogue_->is_public_value(value) &&
        value.find_first_of("0123456789") != std::string::npos && !contains(value, "://") &&
        !value.starts_with('/') && !value.starts_with('~'))
      return true;
  }
  static const RE2 curl_user(R"re(\bcurl\b.* (?:-u|--user) ["']?[^\s:]+:([^\s"'$`{}%<]{6,}))re");
  static const RE2 mysql_password(R"re(\bmysql\w* (?:.* )?-p["']?([^\s"'$`{}%<]{6,}))re");
  for (const RE2* password : {&login, &curl_user, &mysql_password}) {
    for (re2::StringPiece rest(text.data(), text.size());
         RE2::FindAndConsume(&rest, *password, &value);) {
      if (!catalogue_->is_public_value(value)) return true;
    }
  }
  return false;
}

}  // namespace paddock::plan
