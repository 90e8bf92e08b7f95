#pragma once

#include <cstring>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace paddock {

// Bytes that must not reach a jail, a log or the database. The type has no copy, no formatter and
// no conversion, so each use is a visible call of reveal(). It wipes its own storage; copies made
// in transit (a request's headers, TLS buffers) are not wiped.
class Secret {
 public:
  Secret() = default;
  explicit Secret(std::string_view value) : bytes_(value.begin(), value.end()) {}
  Secret(Secret&&) noexcept = default;
  Secret& operator=(Secret&& other) noexcept {
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Secret() {
    if (!bytes_.empty()) explicit_bzero(bytes_.data(), bytes_.size());
  }

  bool empty() const { return bytes_.empty(); }
  std::string_view reveal() const { return {bytes_.data(), bytes_.size()}; }

  // A shorter secret is not searched for in other text, where it could occur by chance.
  static constexpr size_t distinctive_size = 16;
  bool is_distinctive() const { return bytes_.size() >= distinctive_size; }

 private:
  std::vector<char> bytes_;
};

}  // namespace paddock
