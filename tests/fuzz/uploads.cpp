// What E2B's route for files reads.

#include "e2b/files/file_query.h"
#include "e2b/files/multipart.h"
#include "fuzz/support.h"

namespace paddock::fuzz {
namespace {

Task<> read_form(std::string_view input, bool cut, std::optional<Strings>& whole) {
  CutBody source(input, cut);
  e2b::Multipart form("b", source);
  Strings seen;
  for (;;) {
    const auto next = co_await form.next_part();
    if (!next) co_return;
    const std::optional<e2b::Multipart::Part>& part = *next;
    if (!part) break;
    const auto content = co_await http::read_whole(&form, input.size());
    if (!content) co_return;
    require(!contains(*content, "\r\n--b"), "no part holds a boundary");
    seen.push_back(part->filename);
    seen.push_back(*content);
  }
  whole = seen;
}

bool multipart(std::string_view input) {
  CutBody nothing("", false);
  ignore(e2b::Multipart::open(input, nothing));
  std::optional<Strings> at_once;
  std::optional<Strings> in_pieces;
  Loop().run(read_form(input, false, at_once));
  Loop().run(read_form(input, true, in_pieces));
  require(at_once == in_pieces, "a form is the same however it is cut");
  return at_once.has_value();
}

Strings multipart_seeds() {
  return {
      "--b\r\nContent-Disposition: form-data; name=\"file\"; filename=\"a/b;c\"\r\n\r\n\r\n--a\r\n"
      "--b\r\ncontent-disposition: form-data; name=file\r\nContent-Type: a/b\r\n\r\n\r\n--b--\r\n"};
}

bool signed_url(std::string_view input) {
  const auto query = e2b::FileQuery::of(input);
  if (!query) return false;
  require(query->signature_by("a", "read") != query->signature_by("a", "write"),
          "a signature is for one operation");
  require(
      query->expiration.empty() || query->has_expired(INT64_MAX) || query->expiration.size() > 15,
      "an expiry comes");
  require(e2b::path_from_home(query->path).starts_with('/'), "a path starts at the root");
  return true;
}

Strings signed_url_seeds() {
  return {"/files?path=%7E%2Fa+b&username=user&signature=v1_a%2Bb&signature_expiration=17"};
}

}  // namespace

std::vector<Target> upload_targets() {
  return {{"multipart", multipart, multipart_seeds}, {"signed-url", signed_url, signed_url_seeds}};
}

}  // namespace paddock::fuzz
