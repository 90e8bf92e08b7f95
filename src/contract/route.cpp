#include "contract/route.h"

namespace paddock::contract {
namespace {

std::string query_of(const JsonObject& request) {
  Strings pairs;
  for (const auto& entry : request) {
    const Json& value = entry.value();
    for (const Json& item : value.is_array() ? value.get_array() : JsonArray(1, value)) {
      std::string text = item.is_string() ? std::string(item.get_string()) : to_text(item);
      if (item.is_bool()) text = item.get_bool() ? "1" : "0";
      pairs.push_back(fmt::format("{}={}", std::string_view(entry.key()), percent_encode(text)));
    }
  }
  return pairs.empty() ? "" : "?" + join(pairs, "&");
}

Result<Json> from_query(const Field& field, const Strings& values) {
  Schemas schemas{Sender::Client};
  const std::string type = text_of(describe_field(field, schemas), "type");
  if (type == "array") return Json(to_json(values));
  if (values.front().empty()) return Json();
  if (type == "string") return Json(values.front());
  const auto number = parse_number(values.front());
  if (!number) return fail(Fault::Invalid, "{} must be a whole number", field.name);
  return type == "boolean" ? Json(*number != 0) : Json(*number);
}

}  // namespace

std::optional<Strings> Operation::match(const Strings& segments) const {
  const Strings wanted = split(path, "/");
  if (wanted.size() != segments.size()) return std::nullopt;
  Strings parameters;
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (wanted[i].starts_with('{')) {
      parameters.push_back(percent_decode(segments[i]));
    } else if (wanted[i] != segments[i]) {
      return std::nullopt;
    }
  }
  return parameters;
}

Invocation invocation_of(const Operation& operation, const Strings& parameters,
                         const Fields& request, const Fields& defaults) {
  Invocation invocation{std::string(operation.method)};
  auto next = parameters.begin();
  for (std::string& segment : split(operation.path, "/")) {
    if (segment.starts_with('{')) {
      if (next == parameters.end()) panic("a route was given too few parameters");
      // An empty name must not turn into the route of the whole list.
      segment = percent_encode(next->empty() ? " " : *next);
      ++next;
    }
    invocation.target += "/" + segment;
  }
  if (next != parameters.end()) panic("a route was given too many parameters");

  JsonObject members = write_fields(request);
  for (const Field& field : defaults) {
    const Json* given = members.if_contains(field.name);
    if (!field.is_required && given != nullptr && *given == field.codec->write(field.value))
      members.erase(field.name);
  }
  if (operation.has_query()) {
    invocation.target += query_of(members);
  } else {
    invocation.body = to_text(members) + "\n";
  }
  return invocation;
}

Status read_query(std::string_view target, const Fields& fields) {
  std::map<std::string, Strings, std::less<>> given;
  for (const std::string& pair :
       split(target.substr(std::min(target.find('?'), target.size())), "?&")) {
    if (const size_t sign = pair.find('='); sign != std::string::npos)
      given[pair.substr(0, sign)].push_back(percent_decode(pair.substr(sign + 1)));
  }
  JsonObject members;
  for (const Field& field : fields) {
    if (const auto values = given.find(field.name); values != given.end()) {
      ASSIGN(members[field.name], from_query(field, values->second));
    }
  }
  return read_fields(members, fields, Sender::Daemon);
}

}  // namespace paddock::contract
