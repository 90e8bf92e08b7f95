#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace paddock::policy {

// One spelling of a model's name, without what a cloud or a gateway puts around it:
// "us.anthropic.NAME-4-5-20251101-v1:0" and "anthropic/NAME-4.5@20251101" are both
// "NAME-4-5-20251101".
std::string plain_model_name(std::string_view model);

// A plain name without the date or the number of a snapshot.
std::string without_snapshot(std::string name);

// "gpt-6.1-sol" is version {6, 1} of the family "gpt-sol".
struct Lineage {
  std::string family;
  std::vector<std::int64_t> version;
};
Lineage lineage_of(std::string_view model);

// Whether it is OpenRouter's name for a model that it serves for nothing.
bool is_served_free(std::string_view model);

}  // namespace paddock::policy
