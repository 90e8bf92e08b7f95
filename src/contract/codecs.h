#pragma once

#include "contract/fields.h"

// The types that a member may have. fields.h includes this.

namespace paddock::contract {

Error wrong_type(std::string_view wanted);
JsonObject of_type(std::string_view name);
JsonObject allowing_null(JsonObject schema);

template <class T>
struct Coding;

#define PADDOCK_PLAIN_CODING(Type)                              \
  template <>                                                   \
  struct Coding<Type> {                                         \
    using Value = Type;                                         \
    static Json write(const Value& value) {                     \
      return Json(value);                                       \
    }                                                           \
    static Status read(const Json& json, Value& value, Sender); \
    static JsonObject describe(Schemas&);                       \
  }
PADDOCK_PLAIN_CODING(bool);
PADDOCK_PLAIN_CODING(double);
PADDOCK_PLAIN_CODING(std::string);
PADDOCK_PLAIN_CODING(Json);
PADDOCK_PLAIN_CODING(JsonObject);
PADDOCK_PLAIN_CODING(JsonArray);
#undef PADDOCK_PLAIN_CODING

template <std::integral T>
struct Coding<T> {
  static Json write(T value) { return value; }
  static Status read(const Json& json, T& value, Sender /*sender*/) {
    if (!json.is_int64()) return wrong_type("integer");
    if (!std::in_range<T>(json.get_int64())) return fail(Fault::Invalid, "is out of range");
    value = static_cast<T>(json.get_int64());
    return done;
  }
  static JsonObject describe(Schemas& /*schemas*/) { return of_type("integer"); }
};

template <class T>
struct Coding<std::optional<T>> {
  static Json write(const std::optional<T>& value) {
    return value ? Coding<T>::write(*value) : Json();
  }
  static Status read(const Json& json, std::optional<T>& value, Sender sender) {
    if (json.is_null()) return done;
    value = T();
    return Coding<T>::read(json, *value, sender);
  }
  static JsonObject describe(Schemas& schemas) {
    return allowing_null(Coding<T>::describe(schemas));
  }
};

template <class T>
struct Coding<std::vector<T>> {
  static Json write(const std::vector<T>& items) {
    JsonArray list;
    for (const T& item : items) list.push_back(Coding<T>::write(item));
    return list;
  }
  static Status read(const Json& json, std::vector<T>& items, Sender sender) {
    if (!json.is_array()) return wrong_type("array");
    items.clear();
    for (const Json& item : json.get_array()) {
      const Status taken = Coding<T>::read(item, items.emplace_back(), sender);
      if (!taken) return taken.error().within("each item");
    }
    return done;
  }
  static JsonObject describe(Schemas& schemas) {
    JsonObject schema = of_type("array");
    schema["items"] = Coding<T>::describe(schemas);
    return schema;
  }
};

template <class T>
struct Coding<std::map<std::string, T>> {
  static Json write(const std::map<std::string, T>& items) {
    JsonObject object;
    for (const auto& [key, item] : items) object[key] = Coding<T>::write(item);
    return object;
  }
  static Status read(const Json& json, std::map<std::string, T>& items, Sender sender) {
    if (!json.is_object()) return wrong_type("object");
    for (const auto& item : json.get_object()) {
      const Status taken = Coding<T>::read(item.value(), items[item.key()], sender);
      if (!taken) return taken.error().within("each value");
    }
    return done;
  }
  static JsonObject describe(Schemas& schemas) {
    JsonObject schema = of_type("object");
    schema["additionalProperties"] = Coding<T>::describe(schemas);
    return schema;
  }
};

template <Described T>
struct Coding<T> {
  static Json write(const T& value) { return encode(value); }
  static Status read(const Json& json, T& value, Sender sender) {
    return read_fields(json, value.fields(), sender);
  }
  static JsonObject describe(Schemas& schemas) {
    T defaults;
    std::string_view name;
    if constexpr (requires { T::schema; }) name = T::schema;
    return describe_fields(defaults.fields(), name, schemas);
  }
};

template <class T>
const Codec& codec_of() {
  static constexpr Codec codec{
      [](void* value) { return Coding<T>::write(*static_cast<T*>(value)); },
      [](const Json& json, void* value, Sender sender) {
        return Coding<T>::read(json, *static_cast<T*>(value), sender);
      },
      Coding<T>::describe, requires(T value){value.has_value();
}
};  // namespace paddock::contract
return codec;
}

}  // namespace paddock::contract
