#pragma once

#include <concepts>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "base/json.h"

// A struct that travels as JSON lists its members in `Fields fields()`. That one list writes it,
// reads it, and describes it in the OpenAPI file. With `static constexpr auto schema` it has a
// name of its own there.

namespace paddock::contract {

// A request is refused for a member that is unknown. In what the daemon sends, a later release may
// have added one, and an earlier release may lack one.
enum class Sender : std::uint8_t { Client, Daemon };

// The schemas that have names, gathered while others are described.
struct Schemas {
  Sender sender = Sender::Daemon;
  JsonObject named;
};

// What can be done with the values of one C++ type.
struct Codec {
  Json (*write)(void* value);
  Status (*read)(const Json& json, void* value, Sender sender);
  JsonObject (*describe)(Schemas& schemas);
  bool is_optional;
};

template <class T>
const Codec& codec_of();

// One member of one struct, which must outlive this.
struct Field {
  template <class T>
  Field(std::string_view member_name, T& member)
      : name(member_name), value(&member), codec(&codec_of<T>()) {}

  Field about(std::string_view text) const { return with(&Field::description, text); }
  // In a request. Elsewhere a member is always there, unless it is `omissible`.
  Field required() const { return with(&Field::is_required, true); }
  // An optional is left out when it has no value, and a text, list or map when it is empty.
  Field omissible() const { return with(&Field::is_omissible, true); }
  // The words that a text may be, between spaces.
  Field one_of(std::string_view words) const { return with(&Field::choices, words); }
  Field time() const { return with(&Field::is_time, true); }
  // For a name that C++ reserves.
  Field called(std::string_view text) const { return with(&Field::name, text); }
  // Of a JsonObject: its members stand beside the struct's own.
  Field spread() const { return with(&Field::is_spread, true); }

  std::string_view name;
  void* value;
  const Codec* codec;
  std::string_view description;
  std::string_view choices;
  bool is_required = false;
  bool is_omissible = false;
  bool is_time = false;
  bool is_spread = false;

 private:
  template <class T>
  Field with(T Field::* property, T setting) const {
    Field changed = *this;
    changed.*property = setting;
    return changed;
  }
};

#define FIELD(member) ::paddock::contract::Field(#member, member)

using Fields = std::vector<Field>;

// For a struct that adds members to its base's.
Fields extended(Fields base, const Fields& more);

template <class T>
concept Described = requires(T value) {
  { value.fields() } -> std::same_as<Fields>;
};

// For a route without a request, a reply without a body, or an event without details.
struct Nothing {
  static Fields fields() { return {}; }
};

JsonObject write_fields(const Fields& fields);
Status read_fields(const Json& json, const Fields& fields, Sender sender);
// `fields` are those of a struct that has its defaults.
JsonObject describe_fields(const Fields& fields, std::string_view name, Schemas& schemas);
JsonObject describe_field(const Field& field, Schemas& schemas);

template <Described T>
JsonObject encode(const T& value) {
  // NOLINTNEXTLINE(*-const-cast): the list serves reading too, and writing changes nothing
  return write_fields(const_cast<T&>(value).fields());
}

// A member that is missing or null keeps its default.
template <Described T>
Result<T> decode(const Json& json, Sender sender = Sender::Daemon) {
  T value;
  TRY(read_fields(json, value.fields(), sender));
  return value;
}

template <Described T>
Result<T> parse(std::string_view text) {
  ASSIGN(const Json json, parse_json(text));
  return decode<T>(json);
}

// For a member that is null where a text would be empty.
inline std::optional<std::string> unless_empty(std::string text) {
  return text.empty() ? std::nullopt : std::optional(std::move(text));
}

}  // namespace paddock::contract

#include "contract/codecs.h"
