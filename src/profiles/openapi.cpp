#include "profiles/openapi.h"

#include <algorithm>
#include <set>

#include "base/units.h"
#include "policy/schema.h"

namespace paddock::profiles {
namespace {

constexpr size_t max_schema_depth = 12;
constexpr size_t max_schema_nodes = 2000;  // of one method
constexpr size_t max_text_bytes = 2 * mib;

// A JSON string is a TOML string too, once DEL is escaped.
std::string in_quotes(std::string_view text) {
  return replace_all(to_quoted(text), "\x7f", "\\u007f");
}

const Json& json_form_of(const Json& content) {
  if (const JsonObject* forms = content.if_object()) {
    for (const auto& form : *forms) {
      if (lower(trim(form.key().substr(0, form.key().find(';')))) == "application/json")
        return form.value();
    }
  }
  return member(content, "application/json");
}

class Importer {
 public:
  explicit Importer(const Json& document) : document_(document) {}

  // Nothing for an operation whose body is not JSON.
  Result<std::optional<JsonObject>> arguments_of(const Json& item, const Json& operation) {
    nodes_ = 0;
    JsonObject arguments;
    for (const Json* holder : {&item, &operation}) {
      for (const Json& listed : array_of(*holder, "parameters")) {
        ASSIGN(const Json* parameter, resolve(listed));
        const std::string place = text_of(*parameter, "in");
        if (place != "path" && place != "query") continue;
        ASSIGN(JsonObject schema, expand(member(*parameter, "schema"), 0));
        schema["in"] = place;
        schema["optional"] = !flag_of(*parameter, "required");
        if (const std::string about = text_of(*parameter, "description"); !about.empty())
          schema["description"] = shorten(about, 200);
        arguments[text_of(*parameter, "name")] = std::move(schema);
      }
    }
    ASSIGN(const Json* body, resolve(member(operation, "requestBody")));
    if (body->is_null()) return arguments;
    const Json& json = json_form_of(member(*body, "content"));
    if (json.is_null()) return std::nullopt;
    ASSIGN(JsonObject schema, expand(member(json, "schema"), 0));
    schema["in"] = "whole";
    schema["optional"] = !flag_of(*body, "required");
    arguments["body"] = std::move(schema);
    return arguments;
  }

  Result<const Json*> resolve(const Json& node) const {
    const Json* found = &node;
    for (size_t hops = 0; member(*found, "$ref").is_string(); ++hops) {
      const std::string target = text_of(*found, "$ref");
      boost::system::error_code error;
      found = target.starts_with("#/") && hops < max_schema_depth
                  ? document_.find_pointer(percent_decode(target.substr(1)), error)
                  : nullptr;
      if (found == nullptr)
        return fail("{} leads nowhere in this file; bundle it first",
                    printable(shorten(target, 100)));
    }
    return found;
  }

 private:
  // What lies too deep, or leads back to itself, takes any value.
  Result<JsonObject> expand(const Json& written, size_t depth) {
    ASSIGN(const Json* found, resolve(written));
    JsonObject schema;
    if (!found->is_object() || depth > max_schema_depth || ++nodes_ > max_schema_nodes ||
        !open_.insert(found).second)
      return schema;
    static const Strings plain = split(
        "type nullable enum const required minimum maximum exclusiveMinimum exclusiveMaximum "
        "minLength maxLength minItems maxItems pattern format additionalProperties",
        " ");
    for (const auto& entry : found->get_object()) {
      const std::string key = entry.key();
      const Json& value = entry.value();
      if ((key == "items" || key == "additionalProperties") && value.is_object()) {
        ASSIGN(schema[key], expand(value, depth + 1));
      } else if (key == "properties" || key == "allOf" || key == "anyOf" || key == "oneOf") {
        ASSIGN(schema[key], expand_each(value, depth + 1));
      } else if (contains(plain, key) && policy::check_schema(JsonObject{{key, value}})) {
        schema[key] = value;
      }
    }
    // Only the server sends these.
    Strings required = strings_of(*found, "required");
    std::erase_if(required, [&](const std::string& name) {
      const auto property = resolve(member(member(*found, "properties"), name));
      return property && flag_of(**property, "readOnly");
    });
    if (schema.contains("required")) schema["required"] = to_json(required);
    open_.erase(found);
    return schema;
  }

  Result<Json> expand_each(Json schemas, size_t depth) {
    if (JsonObject* named = schemas.if_object()) {
      for (auto& entry : *named) {
        ASSIGN(entry.value(), expand(entry.value(), depth));
      }
    } else if (JsonArray* listed = schemas.if_array()) {
      for (Json& one : *listed) {
        ASSIGN(one, expand(one, depth));
      }
    }
    return schemas;
  }

  const Json& document_;
  std::set<const Json*> open_;
  size_t nodes_ = 0;
};

std::string name_of_operation(const Json& operation, const std::string& verb,
                              const std::string& path) {
  std::string name = text_of(operation, "operationId");
  if (name.empty()) name = verb + path;
  std::ranges::replace_if(name, [](char c) { return !is_word({&c, 1}, "-_"); }, ' ');
  return join(split(name, " "), "_").substr(0, 64);
}

}  // namespace

Result<std::string> import_openapi(const Json& document, const std::string& service,
                                   std::string url, const Strings& wanted) {
  const JsonObject* paths = member(document, "paths").if_object();
  if (member(document, "openapi").is_null() || paths == nullptr)
    return fail("it is no OpenAPI 3 document");
  const JsonArray& servers = array_of(document, "servers");
  if (url.empty() && !servers.empty()) url = text_of(servers[0], "url");
  std::string text = fmt::format("[services.{}]\nurl = {}\n", in_quotes(service), in_quotes(url));
  Importer importer(document);
  std::set<std::string> names;
  for (const auto& entry : *paths) {
    const std::string path = entry.key();
    ASSIGN(const Json* item, importer.resolve(entry.value()));
    for (const char* verb : {"get", "post", "put", "patch", "delete"}) {
      const Json& operation = member(*item, verb);
      const std::string name = name_of_operation(operation, verb, path);
      const auto fits = [&](const std::string& glob) { return matches_glob(glob, name); };
      if (!operation.is_object() || (!wanted.empty() && std::ranges::none_of(wanted, fits)))
        continue;
      ASSIGN(const auto arguments, importer.arguments_of(*item, operation));
      if (!arguments) continue;
      if (!names.insert(name).second) return fail("two operations are called {}", name);
      const std::string summary =
          text_of(operation, member(operation, "summary").is_string() ? "summary" : "description");
      text += fmt::format(
          "[services.{}.methods.{}]\ndescription = {}\nrequest = {}\narguments = {}\n",
          in_quotes(service), in_quotes(name), in_quotes(printable(shorten(summary, 400), "\n")),
          in_quotes(fmt::format("{} {}", verb, path)), in_quotes(to_text(*arguments)));
      if (names.size() > max_imported_methods || text.size() > max_text_bytes)
        return fail(
            "it has more than {} operations, or {} of them; choose some with import = [\"GLOB\"]",
            max_imported_methods, format_size(max_text_bytes));
    }
  }
  if (names.empty()) return fail("none of its operations was imported");
  return text;
}

}  // namespace paddock::profiles
