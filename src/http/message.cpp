#include "http/message.h"

#include <algorithm>
#include <array>

namespace paddock::http {
namespace {

auto named(std::string_view name) {
  return [name](const Headers::Field& field) { return equal_ignoring_case(field.name, name); };
}

class StringBody final : public Body {
 public:
  StringBody(std::string text, Headers trailers)
      : text_(std::move(text)), trailers_(std::move(trailers)) {}

  Task<Result<std::string_view>> read() override {
    const std::string_view piece = std::string_view(text_).substr(offset_, 256 * kib);
    offset_ += piece.size();
    co_return piece;
  }
  std::optional<std::uint64_t> length() const override { return text_.size(); }
  Headers trailers() const override { return trailers_; }
  bool is_held() const override { return true; }

 private:
  std::string text_;
  Headers trailers_;
  size_t offset_ = 0;
};

class ResumedBody final : public Body {
 public:
  ResumedBody(std::string start, std::unique_ptr<Body> rest)
      : start_(std::move(start)), rest_(std::move(rest)) {}

  Task<Result<std::string_view>> read() override {
    if (!std::exchange(started_, true) && !start_.empty()) co_return std::string_view(start_);
    start_ = std::string();
    co_return co_await rest_->read();
  }
  std::optional<std::uint64_t> length() const override { return rest_->length(); }
  Headers trailers() const override { return rest_->trailers(); }

 private:
  std::string start_;
  std::unique_ptr<Body> rest_;
  bool started_ = false;
};

}  // namespace

void Headers::add(std::string_view name, std::string_view value) {
  fields_.push_back({std::string(name), std::string(value)});
}

void Headers::set(std::string_view name, std::string_view value) {
  remove(name);
  add(name, value);
}

void Headers::remove(std::string_view name) {
  std::erase_if(fields_, named(name));
}

size_t Headers::count(std::string_view name) const {
  return static_cast<size_t>(std::count_if(begin(), end(), named(name)));
}

std::string Headers::get(std::string_view name) const {
  const auto found = std::find_if(begin(), end(), named(name));
  return found == end() ? std::string() : found->value;
}

void Headers::remove_hop_by_hop() {
  static constexpr std::array<std::string_view, 8> always{
      "connection", "keep-alive",        "proxy-connection", "proxy-authorization",
      "te",         "transfer-encoding", "upgrade",          "http2-settings"};
  // gRPC needs its one use of TE to get through.
  const bool takes_trailers = contains(split(lower(get("te")), ", \t"), "trailers");
  Strings names = split(lower(get("connection")), ", \t");
  std::erase(names, "host");
  std::sort(names.begin(), names.end());
  std::erase_if(fields_, [&](const Field& field) {
    const auto is_it = [&](std::string_view name) { return named(name)(field); };
    return std::ranges::any_of(always, is_it) ||
           (!names.empty() && std::ranges::binary_search(names, lower(field.name)));
  });
  if (takes_trailers) add("te", "trailers");
}

std::unique_ptr<Body> string_body(std::string text, Headers trailers) {
  return std::make_unique<StringBody>(std::move(text), std::move(trailers));
}

std::unique_ptr<Body> resumed_body(std::string start, std::unique_ptr<Body> rest) {
  return std::make_unique<ResumedBody>(std::move(start), std::move(rest));
}

Task<Result<std::string>> read_whole(Body* body, size_t limit) {
  std::string whole;
  if (body == nullptr) co_return whole;
  while (body->length().value_or(whole.size()) <= limit) {
    CO_ASSIGN(const std::string_view piece, co_await body->read());
    if (piece.empty()) co_return whole;
    whole += piece;
  }
  co_return fail(Fault::TooLarge, "the body is larger than {}",
                 format_size(static_cast<std::int64_t>(limit)));
}

std::string_view Request::path() const {
  return std::string_view(target).substr(0, target.find('?'));
}

std::string Request::query(std::string_view name) const {
  for (const std::string& pair : split(std::string_view(target).substr(path().size()), "?&")) {
    if (pair.starts_with(name) && pair[name.size()] == '=') {
      return percent_decode(std::string_view(pair).substr(name.size() + 1));
    }
  }
  return {};
}

Response make_response(int status, std::string_view content_type, std::string text) {
  Response response;
  response.status = status;
  response.headers.add("Content-Type", content_type);
  response.body = string_body(std::move(text));
  return response;
}

int status_for(Fault fault) {
  switch (fault) {
    case Fault::Invalid:
    case Fault::IsFolder:
      return 400;
    case Fault::Denied:
      return 403;
    case Fault::NotFound:
      return 404;
    case Fault::Timeout:
      return 408;
    case Fault::Conflict:
      return 409;
    case Fault::TooLarge:
      return 413;
    case Fault::Unreachable:
      return 502;
    case Fault::Failed:
      break;
  }
  return 500;
}

}  // namespace paddock::http
