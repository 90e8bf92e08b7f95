#include "profiles/loader.h"

#include "base/encoding.h"
#include "base/files.h"
#include "policy/fields.h"
#include "policy/presets.h"
#include "profiles/mirrors.h"
#include "profiles/openapi.h"
#include "profiles/yaml.h"

namespace paddock::profiles {
namespace {

Error no_such_profile(const std::string& target) {
  Strings names;
  for (const auto& [name, text] : policy::presets()) names.push_back(name);
  const auto guess = nearest(target, names);
  return fail(Fault::NotFound, "no preset or file is called \"{}\"; {}", target,
              guess ? fmt::format("did you mean \"{}\"?", *guess)
                    : fmt::format("the presets are: {}", join(names, ", ")));
}

}  // namespace

Status Loader::add(const std::string& target) {
  return follow({target, ""}, "");
}

Status Loader::add_from(const std::string& file, StringMap tables, const std::string& target) {
  ASSIGN(const std::string folder, real_path(contains(file, "/") ? parent_of(file) : "."));
  file_ = join_path(folder, name_of(file));
  tables_ = std::move(tables);
  return follow({target, ""}, folder);
}

Status Loader::follow(const policy::Reference& reference, const std::string& folder) {
  const auto here = [&](const Error& error) {
    return reference.place.empty() ? error : error.within(reference.place + ": extends");
  };
  policy::Layer layer;
  std::string identity = lower(reference.target);
  std::string file;
  // One that has a preset's name may extend that preset.
  const std::string as_table = "table " + reference.target;
  if (tables_.contains(reference.target) &&
      !(policy::is_preset(identity) && contains(open_, as_table))) {
    layer = {file_, tables_.at(reference.target)};
    identity = as_table;
    file = file_;
  } else if (const auto preset = policy::presets().find(identity);
             preset != policy::presets().end()) {
    layer = {"preset " + identity, preset->second};
  } else {
    layer.name = folder.empty() ? reference.target : resolve_path(reference.target, home_, folder);
    if (is_word(reference.target, "-_") && !exists(layer.name)) {
      return here(no_such_profile(reference.target));
    }
    const bool is_pinned = pinned_.contains(layer.name);
    auto text = is_pinned ? pinned_.at(layer.name) : read_file(layer.name, max_profile_bytes);
    if (!text) return here(text.error());
    layer.text = std::move(*text);
    ASSIGN(identity, is_pinned ? layer.name : real_path(layer.name));
    file = identity;
  }

  if (contains(open_, identity)) {
    return here(fail(Fault::Invalid, "{} extends itself; remove it from this list", layer.name));
  }
  if (contains(seen_, identity)) return done;
  if (seen_.size() == max_profile_files) {
    return here(fail(Fault::TooLarge, "more than {} files; merge some", max_profile_files));
  }
  seen_.push_back(identity);
  open_.push_back(identity);
  for (const policy::Reference& next : policy::references_of(layer))
    TRY(follow(next, parent_of(file)));
  open_.pop_back();
  if (!file.empty()) TRY(add_imports(layer, file));
  if (identity.starts_with('/') && !pinned_.contains(identity)) files_.push_back(identity);
  layers_.push_back(std::move(layer));
  if (const Status added = add_mirrors(identity); !added) return here(added.error());
  return done;
}

// An OpenAPI file becomes a layer before the one that names it, which can then replace its methods.
Status Loader::add_imports(policy::Layer& layer, const std::string& file) {
  struct Import {
    std::string service;
    std::string path;
    std::string url;
    Strings wanted;
    std::string place;
  };
  std::vector<Import> imports;
  // Any problem is left for combine().
  ignore(policy::TomlTable::read_document(layer.name, layer.text, [&](policy::TomlTable& root) {
    if (root.has("skills")) layer.name = file;  // their paths start from it
    root.table("services", [&](policy::TomlTable& services) {
      for (const std::string& name : services.keys()) {
        services.table(name, [&](policy::TomlTable& table) {
          Import one{name, "", "", {}, table.place("openapi")};
          table.string("openapi", one.path);
          table.string("url", one.url);
          table.list("import", policy::into(one.wanted));
          if (!one.path.empty()) imports.push_back(std::move(one));
        });
      }
    });
  }));
  for (const Import& one : imports) {
    const std::string path = resolve_path(one.path, home_, parent_of(file));
    const auto convert = [&]() -> Result<std::string> {
      ASSIGN(const std::string bytes, read_file(path, max_openapi_bytes));
      ASSIGN(const std::string text, as_plain_text(bytes));
      ASSIGN(const Json document, parse_yaml(text));
      ASSIGN(files_.emplace_back(), real_path(path));
      return import_openapi(document, one.service, one.url, one.wanted);
    };
    auto text = convert();
    if (!text) return text.error().within(fmt::format("{}: {}", one.place, one.path));
    layers_.push_back({path + ", as imported", std::move(*text)});
  }
  return done;
}

// What was found becomes a layer like any other, so a sandbox keeps the hosts that it began with.
Status Loader::add_mirrors(const std::string& preset) {
  if (preset != "npm" && preset != "apt") return done;
  const ClientSetup setup = ClientSetup::of_caller(home_, project_);
  auto text = preset == "npm" ? npm_layer(setup) : apt_layer(setup);
  if (!text) return text.error().within("preset " + preset);
  layers_.push_back({fmt::format("preset {}, as configured here", preset), std::move(*text)});
  return done;
}

std::string resolve_path(std::string_view typed, std::string_view home, std::string_view folder) {
  if (typed == "~" || typed.starts_with("~/")) return fmt::format("{}{}", home, typed.substr(1));
  return join_path(folder, typed);
}

JsonArray layers_to_json(const std::vector<policy::Layer>& layers) {
  JsonArray list;
  for (const policy::Layer& layer : layers) {
    list.push_back(JsonObject{{"name", layer.name}, {"text", layer.text}});
  }
  return list;
}

Result<std::vector<policy::Layer>> layers_from_json(const JsonArray& list) {
  std::vector<policy::Layer> layers;
  for (const Json& entry : list) {
    if (!member(entry, "text").is_string()) {
      return fail(Fault::Invalid, R"(each layer of a profile is {{"name": ..., "text": TOML}})");
    }
    layers.push_back({text_of(entry, "name"), text_of(entry, "text")});
  }
  return layers;
}

}  // namespace paddock::profiles
