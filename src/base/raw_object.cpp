#include "base/raw_object.h"

#include "base/json.h"
#include "base/json_slices.h"

namespace paddock {

Result<RawObject> RawObject::parse(std::string_view text) {
  ASSIGN(const std::vector<Slice> slices, split_object(text));
  RawObject object;
  for (const Slice& slice : slices) object.slot(slice.key) = slice.value;
  return object;
}

std::string_view RawObject::get(std::string_view key) const {
  const auto place = places_.find(key);
  if (place == places_.end()) return {};
  return members_[place->second].value;
}

std::string RawObject::text(std::string_view key) const {
  return unquoted(get(key));
}

std::string& RawObject::slot(std::string_view key) {
  const auto [place, is_new] = places_.emplace(key, members_.size());
  if (is_new) members_.push_back({std::string(key), ""});
  return members_[place->second].value;
}

void RawObject::set(std::string_view key, std::string value) {
  slot(key) = std::move(value);
}

void RawObject::remove(std::string_view key) {
  const auto place = places_.find(key);
  if (place == places_.end()) return;
  const size_t removed = place->second;
  places_.erase(place);
  members_.erase(members_.begin() + static_cast<std::ptrdiff_t>(removed));
  for (auto& [other, index] : places_) index -= index > removed ? 1 : 0;
}

void RawObject::append(std::string_view key, std::string_view string) {
  if (!string.starts_with('"')) return;
  std::string& value = slot(key);
  if (!value.starts_with('"')) value = "\"\"";
  value.pop_back();
  value += string.substr(1);
}

void RawObject::overlay(std::string_view object) {
  if (!object.starts_with('{')) return;
  const auto slices = split_object(object);
  if (!slices) return;
  for (const Slice& slice : *slices) {
    if (is_given(slice.value)) slot(slice.key) = slice.value;
  }
}

std::string RawObject::serialize() const {
  // A value may have hundreds of MiB, so it is copied only once.
  size_t size = 2;
  for (const Member& member : members_)
    size += to_quoted(member.key).size() + member.value.size() + 2;
  std::string text = "{";
  text.reserve(size);
  for (const Member& member : members_) {
    if (&member != members_.data()) text += ',';
    text.append(to_quoted(member.key)).append(":").append(member.value);
  }
  text += '}';
  return text;
}

}  // namespace paddock
