#pragma once

#include <fmt/format.h>

#include <cerrno>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>

namespace paddock {

// The kind of a failure, for callers that act on it. HTTP statuses are chosen from these.
enum class Fault : std::uint8_t {
  Failed,
  Invalid,
  NotFound,
  Conflict,
  Denied,
  TooLarge,
  Timeout,
  IsFolder,
  Unreachable  // the daemon, for one of its clients
};

// The kind's `code` in the control API, where it never changes. An unknown code is Failed.
std::string_view fault_code(Fault kind);
Fault fault_with_code(std::string_view code);

struct Error {
  std::string message;
  Fault kind = Fault::Failed;
  int code = 0;  // errno, where a system call failed

  // The same failure, with what was being attempted put before its message.
  [[nodiscard]] Error within(std::string_view context) const;
};

template <class... Args>
Error fail(Fault kind, fmt::format_string<Args...> format, Args&&... args) {
  return {fmt::format(format, std::forward<Args>(args)...), kind};
}

template <class... Args>
Error fail(fmt::format_string<Args...> format, Args&&... args) {
  return {fmt::format(format, std::forward<Args>(args)...)};
}

Error error_from_code(int code, std::string_view attempt);

// Describes the system call that has just failed, from errno.
template <class... Args>
Error os_error(fmt::format_string<Args...> format, Args&&... args) {
  const int code = errno;
  return error_from_code(code, fmt::format(format, std::forward<Args>(args)...));
}

// Ends the process: an invariant is broken.
[[noreturn]] void panic(std::string_view why);

// A value, or the reason why there is none.
template <class T>
class [[nodiscard]] Result {
 public:
  template <class U = T>
    requires(std::is_convertible_v<U &&, T> && !std::is_same_v<std::decay_t<U>, Result> &&
             !std::is_same_v<std::decay_t<U>, Error>)
  Result(U&& value) : state_(std::in_place_index<0>, std::forward<U>(value)) {}
  Result(Error error) : state_(std::in_place_index<1>, std::move(error)) {}

  explicit operator bool() const { return state_.index() == 0; }
  T& operator*() { return *operator->(); }
  const T& operator*() const { return *operator->(); }
  T* operator->() {
    if (!*this) panic(error().message);
    return std::get_if<0>(&state_);
  }
  const T* operator->() const {
    if (!*this) panic(error().message);
    return std::get_if<0>(&state_);
  }
  const Error& error() const {
    if (*this) panic("a success has no error");
    return *std::get_if<1>(&state_);
  }

 private:
  std::variant<T, Error> state_;
};

struct Done {};
using Status = Result<Done>;
inline constexpr Done done{};

// Marks a failure that nothing can be done about at the place of the call.
template <class T>
void ignore(const T& /*result*/) {}

}  // namespace paddock

// TRY(status) and ASSIGN(declaration, result) return the error to the caller, if there is one.
// The CO_ forms are for coroutines.
#define PADDOCK_JOIN_(a, b) a##b
#define PADDOCK_JOIN(a, b) PADDOCK_JOIN_(a, b)
#define PADDOCK_TRY(leave, name, ...) \
  do {                                \
    auto name = (__VA_ARGS__);        \
    if (!name) leave name.error();    \
  } while (false)
#define PADDOCK_ASSIGN(leave, name, target, ...) \
  auto name = (__VA_ARGS__);                     \
  if (!name) leave name.error();                 \
  target = std::move(*name)
#define PADDOCK_TEMPORARY PADDOCK_JOIN(result_, __COUNTER__)
#define TRY(...) PADDOCK_TRY(return, PADDOCK_TEMPORARY, __VA_ARGS__)
#define CO_TRY(...) PADDOCK_TRY(co_return, PADDOCK_TEMPORARY, __VA_ARGS__)
#define ASSIGN(target, ...) PADDOCK_ASSIGN(return, PADDOCK_TEMPORARY, target, __VA_ARGS__)
#define CO_ASSIGN(target, ...) PADDOCK_ASSIGN(co_return, PADDOCK_TEMPORARY, target, __VA_ARGS__)
