#include "profiles/flatten.h"

#include <toml++/toml.h>

#include <sstream>

#include "base/encoding.h"
#include "policy/toml_reader.h"

namespace paddock::profiles {
namespace {

toml::array as_list(const toml::node& node) {
  if (const toml::array* list = node.as_array()) return *list;
  toml::array list;
  list.push_back(node);
  return list;
}

// As combine() does it. `parent` is the name of the table.
void merge(toml::table& into, const toml::table& from, std::string_view parent) {
  for (const auto& [key, value] : from) {
    toml::node* earlier = into.get(key);
    const bool is_one_value = key == "header" || parent == "rate_limits" ||
                              (parent == "agent" && (key == "run" || key == "resume"));
    const bool joins = parent == "push" || (value.is_array() && !is_one_value);
    // A later server takes the place of an earlier one, whole.
    const bool merges =
        value.is_table() && !(parent == "servers" && value.as_table()->contains("command"));
    if (earlier != nullptr && earlier->is_table() && merges) {
      merge(*earlier->as_table(), *value.as_table(), key);
    } else if (earlier != nullptr && joins) {
      const bool later_first = parent.empty() && key == "tools";
      toml::array list = as_list(later_first ? value : *earlier);
      for (const toml::node& item : as_list(later_first ? *earlier : value)) list.push_back(item);
      into.insert_or_assign(key, std::move(list));
    } else {
      into.insert_or_assign(key, value);
    }
  }
}

// Within one document a file's `variable` beats its `text`, so one that a later text has replaced
// must go.
void drop_replaced_texts(toml::table& all, const toml::table& later,
                         const policy::Generation& generation) {
  toml::table* env = all["env"].as_table();
  for (const auto& [path, file] : generation.files) {
    if (env != nullptr && later["files"]["generate"][path]["text"]) env->erase(file.variable);
  }
}

void prepare_for_printing(toml::table& table) {
  table.is_inline(false);
  for (auto&& [key, value] : table) {
    if (toml::table* inner = value.as_table()) prepare_for_printing(*inner);
  }
}

// With only this flag, every string is quoted, on one line and in ASCII.
std::string to_toml(const toml::table& table) {
  std::ostringstream text;
  text << toml::toml_formatter(table, toml::format_flags::indent_array_elements);
  return text.str();
}

}  // namespace

Result<std::string> flatten(const std::vector<policy::Layer>& layers,
                            std::string_view allow_lines) {
  ASSIGN(const policy::Profile whole, policy::combine(layers));
  toml::table all{{"network", toml::table()}};
  for (const policy::Layer& layer : layers) {
    ASSIGN(const std::string text, as_plain_text(layer.text));
    try {
      const toml::table table = toml::parse(text);
      drop_replaced_texts(all, table, whole.generation);
      merge(all, table, "");
    } catch (const toml::parse_error& error) {
      return fail(Fault::Invalid, "{}: {}", layer.name, error.description());
    }
  }
  all.erase("version");
  all.erase("extends");
  prepare_for_printing(all);
  // The formatter writes no comments, so an empty list keeps the place.
  if (toml::table* network = all["network"].as_table()) {
    network->insert_or_assign("allow", toml::array());
  }
  return replace_all(to_toml(all) + "\n", "[network]\nallow = []",
                     fmt::format("[network]\nallow = [\n{}]", allow_lines));
}

}  // namespace paddock::profiles
