#include "e2b/files/file_query.h"

#include "base/crypto.h"
#include "base/files.h"
#include "base/units.h"

namespace paddock::e2b {
namespace {

constexpr size_t max_file_query_bytes = 16 * kib;

}  // namespace

Result<FileQuery> FileQuery::of(std::string_view target) {
  if (target.size() > max_file_query_bytes)
    return fail(Fault::TooLarge, "a URL takes at most {}", format_size(max_file_query_bytes));
  FileQuery query;
  std::map<std::string, std::string*> unset{{"path", &query.path},
                                            {"username", &query.username},
                                            {"signature", &query.signature},
                                            {"signature_expiration", &query.expiration}};
  const size_t mark = target.find('?');
  if (mark == std::string_view::npos) return query;
  for (const std::string& pair : split(target.substr(mark + 1), "&")) {
    const std::string name = pair.substr(0, pair.find('='));
    const auto slot = unset.extract(name);
    if (!slot) {
      return fail(Fault::Invalid, "the parameter \"{}\" is unknown, or given twice",
                  printable(shorten(name, 64)));
    }
    const std::string value = pair.substr(std::min(pair.size(), name.size() + 1));
    *slot.mapped() = percent_decode(replace_all(value, "+", " "));
  }
  if (!query.expiration.empty() && !parse_number(query.expiration))
    return fail(Fault::Invalid, "signature_expiration is a number of seconds");
  return query;
}

std::string FileQuery::signature_by(std::string_view token, std::string_view operation) const {
  const std::string digest = sha256(
      {path, ":", operation, ":", username, ":", token, expiration.empty() ? "" : ":", expiration});
  return "v1_" + replace_all(base64_encode(digest), "=", "");
}

bool FileQuery::has_expired(std::int64_t now_ms) const {
  return !expiration.empty() && parse_number(expiration).value_or(0) < now_ms / 1000;
}

std::string path_from_home(std::string_view path) {
  const bool has_tilde = path == "~" || path.starts_with("~/");
  const std::string plain = has_tilde ? fmt::format(".{}", path.substr(1)) : std::string(path);
  Strings names = split(join_path("/home/user", plain), "/");
  std::erase(names, ".");
  return "/" + join(names, "/");
}

}  // namespace paddock::e2b
