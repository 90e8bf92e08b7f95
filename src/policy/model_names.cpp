#include "policy/model_names.h"

#include <re2/re2.h>

#include "base/text.h"

namespace paddock::policy {

std::string plain_model_name(std::string_view model) {
  static const RE2 region_and_vendor(R"(^([a-z-]+\.)+)");
  // In order: a context's size, Vertex AI's aliases, Bedrock's revisions, a fine-tuning's owner.
  static const RE2 ending(R"(\[\w+\]$|@(default|latest)$|-v?\d+(:\d+k?)+$|:[^:]*:[^:]*:[^:]*$)");
  // Only for Anthropic's on a cloud. Elsewhere "-v2" is a part of the model's name.
  static const RE2 revision(R"(-v\d+(@|$))");
  std::string name = lower(model.substr(model.rfind('/') + 1));
  const bool has_revisions = contains(name, "anthropic.") || contains(name, "@");
  RE2::Replace(&name, region_and_vendor, "");
  RE2::Replace(&name, ending, "");
  if (has_revisions) RE2::Replace(&name, revision, R"(\1)");
  return replace_all(replace_all(name, "@", "-"), ".", "-");
}

std::string without_snapshot(std::string name) {
  static const RE2 snapshot(R"(-(20\d{6}|20\d\d-\d\d-\d\d|00\d)$)");
  RE2::Replace(&name, snapshot, "");
  return name;
}

Lineage lineage_of(std::string_view model) {
  Lineage lineage;
  Strings words;
  for (const std::string& word : split(without_snapshot(plain_model_name(model)), "-")) {
    // The version may end a word, as in "o3".
    const size_t digits = word.find_last_not_of("0123456789") + 1;
    if (const auto number = parse_number(word.substr(digits))) lineage.version.push_back(*number);
    if (digits > 0 && word != "preview" && word != "latest")
      words.push_back(word.substr(0, digits));
  }
  lineage.family = join(words, "-");
  return lineage;
}

bool is_served_free(std::string_view model) {
  return model.ends_with(":free") && contains(model, "/");
}

}  // namespace paddock::policy
