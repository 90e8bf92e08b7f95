#pragma once

#include <memory>
#include <string>

#include "http/message.h"

namespace paddock::http {

// A number of bytes that requests under way share, for what they hold in memory.
class Allowance {
 public:
  // One request's part, which it gives back when it is destroyed. It may outlast the allowance.
  class Share;

  Allowance(size_t bytes, Error used_up)
      : state_(std::make_shared<State>(State{bytes, std::move(used_up)})) {}

 private:
  struct State {
    size_t left = 0;
    Error used_up;
    bool has_one_apart = false;
  };

  std::shared_ptr<State> state_;
};

class Allowance::Share {
 public:
  explicit Share(const Allowance& whole) : state_(whole.state_) {}
  Share(Share&& other) noexcept
      : state_(std::move(other.state_)),
        size_(std::exchange(other.size_, 0)),
        place_(other.place_) {}
  ~Share();

  // If it outgrows what is left, it goes on outside the allowance, as one share at a time can. Its
  // owner must have a limit of its own.
  void may_stand_apart() { place_ = Place::Either; }
  Status add(size_t bytes);
  size_t size() const { return size_; }

 private:
  enum class Place : std::uint8_t { Within, Either, Apart };

  std::shared_ptr<State> state_;
  size_t size_ = 0;
  Place place_ = Place::Within;
};

// As read_whole(), and counts each byte as it arrives.
Task<Result<std::string>> hold_whole(Body* body, size_t limit, Allowance::Share& share);
// As string_body(), and keeps the share for as long as the text.
std::unique_ptr<Body> held_body(std::string text, Allowance::Share share);

}  // namespace paddock::http
