#pragma once

#include <fmt/format.h>

#include <string>

#include "base/histogram.h"

namespace paddock::server {

// Writes Prometheus's text format. Samples belong to the family that was begun last.
class Exposition {
 public:
  Exposition& gauge(std::string_view name, std::string_view help) {
    return begin(name, "gauge", help);
  }
  Exposition& counter(std::string_view name, std::string_view help) {
    return begin(name, "counter", help);
  }
  void histogram(std::string_view name, std::string_view help, const Histogram& times);

  template <class Number>
  void sample(Number value) {
    add("", fmt::format("{}", value));
  }
  // `text` may be any bytes.
  template <class Number>
  void sample(std::string_view label, std::string_view text, Number value) {
    add(labelled(label, text), fmt::format("{}", value));
  }

  const std::string& text() const { return text_; }

 private:
  Exposition& begin(std::string_view name, std::string_view type, std::string_view help);

  static std::string labelled(std::string_view label, std::string_view text);
  void add(std::string_view labels, std::string_view value);

  std::string family_;
  std::string text_;
};

}  // namespace paddock::server
