#pragma once

#include <optional>
#include <string>

#include "base/json.h"

namespace paddock {

template <class Number>
Json or_null(const std::optional<Number>& number) {
  return number ? Json(*number) : Json();
}

inline Json or_null(const std::string& text) {
  return text.empty() ? Json() : Json(text);
}

}  // namespace paddock
