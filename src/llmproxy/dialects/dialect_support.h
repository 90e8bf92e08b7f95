#pragma once

#include <initializer_list>
#include <map>

#include "base/json_slices.h"
#include "base/raw_object.h"
#include "llmproxy/dialect.h"

// What the dialects share. A "value" here is a slice of JSON text, and empty where it is absent.

namespace paddock::llmproxy {

using Words = std::initializer_list<std::string_view>;
using Values = std::vector<std::string_view>;

inline constexpr std::int64_t max_count = 1'000'000'000'000;

bool is_one_of(std::string_view word, Words words);

// Reading requests

// One spelling for all that some server takes for the same key: Go's decoder ignores case, and
// Google's takes snake_case for camelCase.
std::string fold_key(std::string_view key);

// An object on which a decision rests, so no key may be in it twice, however it is spelt.
class Fields {
 public:
  static Result<Fields> parse(std::string_view object);  // null and absent are empty objects
  // Also refuses the single quotes and bare keys that lenient servers would read.
  static Result<Fields> parse_body(std::string_view body);

  // In any spelling: for what must not be overlooked.
  std::string_view get(std::string_view key) const;
  std::string text(std::string_view key) const { return unquoted(get(key)); }
  // Only as given: for what must not be believed if the server would ignore it, such as a cap.
  std::string_view exactly(std::string_view key) const;
  // The key as the object spells it, or as given if the object lacks it.
  std::string spelling(std::string_view key) const;

  const std::map<std::string, Slice>& by_folded_key() const { return slices_; }

 private:
  std::map<std::string, Slice> slices_;
};

// The items of a list. Any other value stands for a list of one.
Values items_of(std::string_view value);
// `list` lies within `body`, or is absent.
Result<store::RequestParts> cut_around(std::string_view body, std::string_view list);

// False only if none of the lower-case words is in the JSON text, in any case or behind escapes.
bool may_spell(std::string_view text, Words words);
// Adds "url_input" if a message or its content gives an image or a file by web address, and
// notes input that it names by an id.
void note_url_input(ModelRequest& request, std::string_view value);
void note_hosted_tool(ModelRequest& request, std::string_view name);
void note_other_model(ModelRequest& request, std::string_view name);
// Nothing without a positive cap.
std::optional<std::int64_t> output_cap(std::int64_t cap, std::string_view choices = {});

// Rebuilding requests

std::string without_cache_markers(std::string_view message);
Result<std::string> with_member(std::string_view object, std::string_view key, std::string value);

// Reading replies

// A number, or a string that holds one, brought within a range in which sums cannot overflow.
std::int64_t to_count(std::string_view value);
std::int64_t count_at(std::string_view object, std::string_view key);
store::Usage within_range(store::Usage usage);
// The tier of service that a value names.
std::string tier_of(std::string_view value);
// The dollars that a gateway says it has billed, in a reply's usage.
std::optional<double> reported_cost(std::string_view usage);
size_t string_bytes(std::string_view value);
// A name from the wire, fit to be stored and shown.
std::string label(std::string_view name);
Error provider_error(std::string_view error);

// Comparing and showing messages

// The members of an object that are neither null, nor cache markers, nor among `ignored`.
JsonObject essentials(const Json& object, Words ignored = {});
// With the keys of every object in order.
std::string canonical_text(const Json& value);
JsonObject transcript_part(std::string_view role, std::string_view kind, std::string_view text);
JsonObject transcript_call(std::string_view name, std::string_view id, const Json& arguments,
                           bool hosted = false);
// Of content, a string or a list of blocks, the text is shown and the type of all else.
JsonObject transcript_result(std::string_view role, std::string_view id, const Json& content);

}  // namespace paddock::llmproxy
