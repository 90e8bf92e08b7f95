#include "profiles/yaml.h"

#include <yaml-cpp/yaml.h>

namespace paddock::profiles {
namespace {

// `room` is for bytes and nodes together.
Result<Json> convert(const YAML::Node& node, size_t depth, std::int64_t& room) {
  room -= 1 + (node.IsScalar() ? std::ssize(node.Scalar()) : 0);
  if (room < 0 || depth > max_json_depth) return fail("its aliases make it too large");
  if (node.IsMap()) {
    JsonObject object;
    for (const auto& entry : node) {
      room -= std::ssize(entry.first.Scalar());
      ASSIGN(object[entry.first.Scalar()], convert(entry.second, depth + 1, room));
    }
    return object;
  }
  if (node.IsSequence()) {
    JsonArray list;
    for (const YAML::Node& item : node) {
      ASSIGN(Json value, convert(item, depth + 1, room));
      list.push_back(std::move(value));
    }
    return list;
  }
  if (!node.IsScalar()) return Json();
  // Only a scalar without quotes can be a number or a truth value.
  const auto typed = parse_json(node.Tag() == "?" ? node.Scalar() : "");
  return typed && typed->is_primitive() ? *typed : Json(node.Scalar());
}

}  // namespace

Result<Json> parse_yaml(const std::string& text) {
  if (trim(text).starts_with('{')) return parse_json(text);
  std::int64_t room = (4 * std::ssize(text)) + 100'000;
  try {
    return convert(YAML::Load(text), 0, room);
  } catch (const YAML::Exception& error) {
    return fail(Fault::Invalid, "line {}: {}", error.mark.line + 1, error.msg);
  }
}

}  // namespace paddock::profiles
