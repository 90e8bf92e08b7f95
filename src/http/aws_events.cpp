#include "http/aws_events.h"

#include <zlib.h>

#include <array>

#include "base/units.h"

namespace paddock::http {
namespace {

// A frame is its length, that of its headers and a checksum of those two, then the headers, the
// payload and a checksum of it all. Each of the numbers has four bytes.
constexpr size_t number_bytes = 4;
constexpr size_t prelude_bytes = 3 * number_bytes;
constexpr size_t max_event_header_bytes = 128 * kib;
constexpr size_t max_event_payload_bytes = 24 * mib;

constexpr size_t bytes_value_type = 6;
constexpr size_t string_value_type = 7;
// By a value's type. Those two types state their length in that many bytes.
constexpr std::array<size_t, 10> value_sizes{0, 0, 1, 2, 4, 8, 2, 2, 8, 16};

size_t read_big_endian(std::string_view bytes) {
  size_t number = 0;
  for (const char byte : bytes) number = (number << 8U) | static_cast<unsigned char>(byte);
  return number;
}

void append_big_endian(std::string& out, size_t number, size_t width) {
  while (width-- > 0) out += static_cast<char>((number >> (8 * width)) & 0xffU);
}

size_t frame_checksum(std::string_view bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

bool ends_in_its_checksum(std::string_view bytes) {
  const size_t covered = bytes.size() - number_bytes;
  return frame_checksum(bytes.substr(0, covered)) == read_big_endian(bytes.substr(covered));
}

Result<StringMap> read_event_headers(std::string_view rest) {
  bool overran = false;
  const auto take = [&](size_t count) {
    const std::string_view taken = rest.substr(0, count);
    overran = overran || taken.size() < count;
    rest.remove_prefix(taken.size());
    return taken;
  };
  StringMap headers;
  while (!rest.empty()) {
    const std::string_view name = take(read_big_endian(take(1)));
    const size_t type = read_big_endian(take(1));
    if (type >= value_sizes.size())
      return fail(Fault::Invalid, "a frame has a header of the unknown type {}", type);
    std::string_view value = take(value_sizes.at(type));
    if (type == bytes_value_type || type == string_value_type) value = take(read_big_endian(value));
    if (overran) return fail(Fault::Invalid, "a frame's headers are cut short");
    if (type == string_value_type) headers[std::string(name)] = value;
  }
  return headers;
}

}  // namespace

std::string frame_aws_event(const AwsEvent& event) {
  std::string headers;
  for (const auto& [name, value] : event.headers) {
    append_big_endian(headers, name.size(), 1);
    headers += name;
    append_big_endian(headers, string_value_type, 1);
    append_big_endian(headers, value.size(), 2);
    headers += value;
  }
  std::string frame;
  append_big_endian(frame, prelude_bytes + headers.size() + event.payload.size() + number_bytes,
                    number_bytes);
  append_big_endian(frame, headers.size(), number_bytes);
  append_big_endian(frame, frame_checksum(frame), number_bytes);
  frame.append(headers).append(event.payload);
  append_big_endian(frame, frame_checksum(frame), number_bytes);
  return frame;
}

void AwsEventSplitter::feed(std::string_view bytes) {
  buffer_.erase(0, std::exchange(start_, 0));
  buffer_ += bytes;
}

Result<std::optional<AwsEvent>> AwsEventSplitter::next() {
  const std::string_view rest = std::string_view(buffer_).substr(start_);
  if (rest.size() < prelude_bytes) return std::optional<AwsEvent>();
  if (!ends_in_its_checksum(rest.substr(0, prelude_bytes)))
    return fail(Fault::Invalid, "a frame's lengths fail their checksum");
  const size_t frame_bytes = read_big_endian(rest.substr(0, number_bytes));
  const size_t header_bytes = read_big_endian(rest.substr(number_bytes, number_bytes));
  const size_t overhead = prelude_bytes + header_bytes + number_bytes;
  if (header_bytes > max_event_header_bytes || frame_bytes < overhead ||
      frame_bytes - overhead > max_event_payload_bytes) {
    return fail(Fault::Invalid, "no frame can have {} bytes with {} of headers", frame_bytes,
                header_bytes);
  }
  if (rest.size() < frame_bytes) return std::optional<AwsEvent>();
  if (!ends_in_its_checksum(rest.substr(0, frame_bytes)))
    return fail(Fault::Invalid, "a frame fails its checksum");
  AwsEvent event;
  ASSIGN(event.headers, read_event_headers(rest.substr(prelude_bytes, header_bytes)));
  event.payload = rest.substr(prelude_bytes + header_bytes, frame_bytes - overhead);
  start_ += frame_bytes;
  return std::optional(std::move(event));
}

}  // namespace paddock::http
