#pragma once

#include "contract/fields.h"

namespace paddock::contract {

// One file or preset of a profile. A sandbox stores its layers, in order.
struct Layer {
  static constexpr auto schema = "Layer";
  std::string name;
  std::string text;

  Fields fields() {
    return {FIELD(name),
            FIELD(text).required().about("TOML. Following `extends` is the client's job.")};
  }
};

}  // namespace paddock::contract
