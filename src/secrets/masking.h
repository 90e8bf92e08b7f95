#pragma once

#include <map>
#include <optional>
#include "base/secret.h"
#include "secrets/catalogue.h"

namespace paddock::secrets {

// One secret of a file.
struct Key {
  std::string name;  // may be empty
  std::shared_ptr<const Secret> written;
  std::string placeholder;
  Span span;               // in the real text
  policy::Credential use;  // where it may go; nowhere, if that has no hosts
  bool is_well_known = false;
  bool is_in_url = false;
  bool is_in_comment = false;

  // As a server gets it.
  std::string value() const;
};

// Keys by their placeholders.
using KeyRing = std::map<std::string, Key>;

struct Masked {
  std::string text;
  std::vector<Key> keys;
};

// Takes the secrets out of the texts of one format, and puts them back.
class Masking {
 public:
  Masking(const Catalogue& catalogue, std::string salt, std::string format)
      : catalogue_(catalogue), salt_(std::move(salt)), format_(std::move(format)) {}

  Result<Masked> mask(std::string_view real) const;

  struct Unmasked {
    std::string text;
    std::vector<Key> lost;  // those of the real text that it no longer has
  };
  // What `real` becomes by an edit of its masked text. A key returns only to where it would be
  // masked again, and go to no further host. An edit that would leave a placeholder and lose a
  // key is refused.
  Result<Unmasked> unmask(std::string_view real, std::string_view edited,
                          const KeyRing& known) const;

 private:
  const Catalogue& catalogue_;
  std::string salt_;
  std::string format_;
};

}  // namespace paddock::secrets
