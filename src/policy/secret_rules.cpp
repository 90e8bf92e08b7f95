#include "policy/secret_rules.h"

#include <re2/re2.h>

#include "policy/fields.h"
#include "policy/presets.h"

namespace paddock::policy {
namespace {

Status check_expression(const std::string& text) {
  const RE2 expression(text, RE2::Quiet);
  if (!expression.ok()) return fail("it is no regular expression: {}", expression.error());
  if (RE2::FullMatch("", expression)) return fail("it must not match an empty text");
  return done;
}

TomlTable::Accept expressions_into(Strings& list, bool checked) {
  return [&list, checked](const std::string& text) {
    list.push_back(text);
    return checked ? check_expression(text) : done;
  };
}

void read_key_kind(TomlTable& table, KeyKind& kind, bool checked) {
  table.string("shape", [&](const std::string& text) {
    kind.shape = text;
    return checked ? check_expression(text) : done;
  });
  table.list("names", into(kind.names));
  table.list("hosts", hosts_into(kind.use.hosts));
  std::string type = "token";
  table.choice("type", {"token", "aws"}, type);
  if (type == "aws") kind.use.type = Credential::Type::Aws;
  read_request_places(table, kind.use);
  if (kind.shape.empty() && kind.names.empty())
    table.problem("names", R"(is missing; add names = ["MY_API_KEY"], or a shape)");
}

// Compiling an expression only to check it takes time, which a test spends for the shipped ones.
void read_rules(TomlTable& table, SecretRules& rules, bool checked) {
  table.flag("mask", rules.mask);
  table.list("show", into(rules.show));
  table.list("show_files", into(rules.show_files));
  table.list("copies", into(rules.copies));
  table.list("examples", into(rules.examples));
  table.list("dependencies", into(rules.dependencies));
  table.list("names", expressions_into(rules.names, checked));
  table.list("public_names", expressions_into(rules.public_names, checked));
  table.list("public_values", expressions_into(rules.public_values, checked));
  table.table("files", [&](TomlTable& files) {
    for (const std::string& format : secret_formats) {
      files.list(format, [&](const std::string& text) { return into(rules.files[format])(text); });
    }
  });
  table.table("keys", [&](TomlTable& keys) {
    for (const std::string& name : keys.keys())
      keys.table(name, [&](TomlTable& one) { read_key_kind(one, rules.keys[name], checked); });
  });
}

}  // namespace

void read_secret_rules(TomlTable& table, SecretRules& rules) {
  read_rules(table, rules, true);
}

const SecretRules& shipped_secret_rules() {
  static const SecretRules shipped = [] {
    SecretRules rules;
    const Layer layer = secrets_layer();
    const Status read = TomlTable::read_document(layer.name, layer.text, [&](TomlTable& root) {
      root.table("secrets", [&](TomlTable& table) { read_rules(table, rules, false); });
    });
    if (!read) panic(read.error().message);
    return rules;
  }();
  return shipped;
}

}  // namespace paddock::policy
