#include "server/exposition.h"

#include "base/text.h"

namespace paddock::server {

Exposition& Exposition::begin(std::string_view name, std::string_view type, std::string_view help) {
  family_ = name;
  text_ += fmt::format("# HELP {0} {2}\n# TYPE {0} {1}\n", name, type, help);
  return *this;
}

std::string Exposition::labelled(std::string_view label, std::string_view text) {
  const std::string escaped = replace_all(replace_all(printable(text), "\\", "\\\\"), "\"", "\\\"");
  return fmt::format("{{{}=\"{}\"}}", label, escaped);
}

void Exposition::add(std::string_view labels, std::string_view value) {
  text_ += fmt::format("{}{} {}\n", family_, labels, value);
}

void Exposition::histogram(std::string_view name, std::string_view help, const Histogram& times) {
  const auto seconds = [](std::int64_t ms) { return static_cast<double>(ms) / 1000; };
  begin(name, "histogram", help);
  std::int64_t count = 0;
  for (size_t at = 0; at < times.counts.size(); ++at) {
    count += times.counts.at(at);
    const bool is_last = at == Histogram::bounds_ms.size();
    const std::string bound =
        is_last ? "+Inf" : fmt::format("{}", seconds(Histogram::bounds_ms.at(at)));
    text_ += fmt::format("{}_bucket{{le=\"{}\"}} {}\n", name, bound, count);
  }
  text_ += fmt::format("{0}_sum {1}\n{0}_count {2}\n", name, seconds(times.total_ms), count);
}

}  // namespace paddock::server
