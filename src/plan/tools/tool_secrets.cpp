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
  for (re2::StringPiece rest(text.data(), text.size());
       RE2::FindAndConsume(&rest, login, &value);) {
    if (!catalogue_->is_public_value(value)) return true;
  }
  return false;
}

}  // namespace paddock::plan
