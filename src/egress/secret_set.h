#pragma once

#include <string>
#include <string_view>

#include "egress/scrubber.h"
#include "store/redaction.h"

namespace paddock::egress {

// Some secrets with their placeholders, and the kinds of text in which they are replaced.
class SecretSet final : public store::Redaction {
 public:
  explicit SecretSet(Scrubber scrubber) : scrubber_(std::move(scrubber)) {}

  bool in_json(std::string& json) const override { return in_strings(json, false); }
  bool in_excerpts(std::string& json) const override { return in_strings(json, true); }
  std::string in_text(std::string_view text) const;
  // For a text whose end was cut off, perhaps in the middle of a secret.
  std::string in_cut_text(std::string_view text) const;
  // For one stream.
  Scrubber scrubber() const { return scrubber_; }

 private:
  bool in_strings(std::string& json, bool excerpts) const;
  std::string in_value(std::string_view text, bool excerpts) const;
  std::string in_spelling(std::string_view spelling, bool excerpts) const;

  Scrubber scrubber_;
};

}  // namespace paddock::egress
