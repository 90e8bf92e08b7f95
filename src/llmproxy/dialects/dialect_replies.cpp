// What the dialects share for reading replies.

#include <algorithm>
#include <charconv>

#include "llmproxy/dialects/dialect_support.h"
#include "policy/prices.h"

namespace paddock::llmproxy {

std::int64_t to_count(std::string_view value) {
  const std::string digits(value.starts_with('"') ? trim(unquoted(value)) : value);
  double number = 0;
  const auto result = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (result.ec == std::errc::result_out_of_range) return contains(digits, "-") ? 0 : max_count;
  return number > 0 ? static_cast<std::int64_t>(std::min<double>(number, max_count)) : 0;
}

std::int64_t count_at(std::string_view object, std::string_view key) {
  return to_count(value_at(object, key));
}

store::Usage within_range(store::Usage usage) {
  usage.input = std::clamp<std::int64_t>(usage.input, 0, max_count);
  usage.output = std::clamp<std::int64_t>(usage.output, 0, max_count);
  usage.reasoning = std::min(usage.reasoning, usage.output);
  usage.cache_write_1h = std::min(usage.cache_write_1h, usage.cache_write);
  return usage;
}

std::string tier_of(std::string_view value) {
  return policy::tier_named(label(unquoted(value)));
}

std::optional<double> reported_cost(std::string_view usage) {
  const auto dollars = [](std::string_view value) -> std::optional<double> {
    double number = 0;
    const auto result = std::from_chars(value.begin(), value.end(), number);
    return result.ec == std::errc() && number >= 0 ? std::optional(number) : std::nullopt;
  };
  const std::optional<double> cost = dollars(value_at(usage, "cost"));
  if (!cost || value_at(usage, "is_byok") != "true") return cost;
  // With the user's own key behind the gateway, that is only its fee.
  const auto upstream =
      dollars(value_at(value_at(usage, "cost_details"), "upstream_inference_cost"));
  return upstream ? std::optional(*cost + *upstream) : std::nullopt;
}

size_t string_bytes(std::string_view value) {
  if (value.size() <= 2 || !value.starts_with('"')) return 0;
  // Half of a surrogate pair cannot be decoded by itself.
  const size_t decoded = unquoted(value).size();
  return decoded > 0 ? decoded : value.size() - 2;
}

std::string label(std::string_view name) {
  return printable(shorten(name, 256));
}

Error provider_error(std::string_view error) {
  return fail("the provider reported {}", printable(shorten(error, 1024)));
}

}  // namespace paddock::llmproxy
