#pragma once

#include "secrets/catalogue.h"

namespace paddock::secrets {

inline constexpr std::string_view private_key_name = "a private key";

// Of a longer name only the end counts, since it is judged again for each item of its list.
inline constexpr size_t max_name_bytes = 100;

struct Suspect {
  Span span;
  std::string name;  // under which the file has it; may be empty
  std::string host;  // for which the file says that it is; may be empty
  bool is_in_url = false;
  bool is_in_comment = false;
};

// Says which parts of a text are secrets, once a format's reader has found its names and values.
class Judge {
 public:
  // With `only_declared`, a value that merely looks random is no secret.
  Judge(const Catalogue& catalogue, std::string_view text, bool only_declared)
      : catalogue_(catalogue), text_(text), only_declared_(only_declared) {}

  std::string_view text() const { return text_; }
  std::string_view at(Span span) const { return text_.substr(span.begin, span.size()); }

  // The name may be empty.
  void value(std::string_view name, Span span);
  // A text of any form, such as a comment or a command line.
  void prose(Span span);
  // What is a secret whatever it looks like.
  void secret(std::string_view name, Span span);

  // These hold for what is judged next.
  std::string host;
  bool is_in_comment = false;

  // In order and apart, with the private keys and well-known keys of the whole text.
  std::vector<Suspect> verdict() &&;

 private:
  Span span_of(std::string_view part) const;
  bool looks_random(std::string_view word) const;
  void address(std::string_view name, Span span);
  void random_words(std::string_view name, Span span);
  void private_keys();
  void add(std::string_view name, Span span, bool is_in_url = false);

  const Catalogue& catalogue_;
  std::string_view text_;
  bool only_declared_;
  std::vector<Suspect> suspects_;
  std::vector<Span> shown_;
};

}  // namespace paddock::secrets
