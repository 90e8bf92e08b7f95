#include "policy/provider_checks.h"

#include "policy/fields.h"
#include "policy/presets.h"

namespace paddock::policy {
namespace {

void read_check(TomlTable& table, const ProviderChecks& known, ProviderCheck& check) {
  table.string("body_of", [&](const std::string& name) -> Status {
    if (!known.contains(name)) return fail("there is no check of that name before this one");
    check.body = known.at(name).body;
    return done;
  });
  table.string("url", check.url);
  table.string("model", check.model);
  table.list("needs", into(check.needs));
  table.table("headers", [&](TomlTable& headers) {
    for (const std::string& name : headers.keys()) headers.string(name, check.headers[name]);
  });
  table.table("body", [&](TomlTable& body) {
    for (const std::string& name : body.keys()) {
      body.json(name, [&](const Json& value) -> Status {
        check.body[name] = to_text(value);
        return done;
      });
    }
  });
}

void read_provider_checks(TomlTable& llm, ProviderChecks& checks) {
  llm.table("checks", [&](TomlTable& all) {
    for (const std::string& name : all.keys())
      all.table(name, [&](TomlTable& table) { read_check(table, checks, checks[name]); });
  });
}

}  // namespace

ProviderChecks provider_checks(const std::vector<Layer>& layers) {
  ProviderChecks checks;
  const auto add = [&](const Layer& layer) {
    // The other keys count as unknown here.
    ignore(TomlTable::read_document(layer.name, layer.text, [&](TomlTable& root) {
      root.table("llm", [&](TomlTable& llm) { read_provider_checks(llm, checks); });
    }));
  };
  add(checks_layer());
  for (const Layer& layer : layers) add(layer);
  return checks;
}

void check_provider_checks(TomlTable& llm) {
  ProviderChecks known = llm.has("checks") ? provider_checks({}) : ProviderChecks();
  read_provider_checks(llm, known);
}

}  // namespace paddock::policy
