#include "plan/agent/secrets.h"

#include "base/files.h"
#include "plan/agent/loans.h"
#include "plan/agent/settings_document.h"
#include "policy/toml_json.h"
#include "secrets/judge.h"
#include "secrets/placeholder.h"
#include "workspace/tree.h"

namespace paddock::plan {
namespace {

bool is_in_a_files_path(std::string_view text, secrets::Span span) {
  constexpr std::string_view between_words = "\"' \\";
  const size_t begin = text.find_last_of(between_words, span.begin) + 1;
  const std::string word(text.substr(begin, text.find_first_of(between_words, span.end) - begin));
  return word.starts_with('/') && exists(word);
}

std::string with_shapes_masked(const secrets::Catalogue& catalogue, const std::string& salt,
                               std::string_view text) {
  std::string masked;
  size_t from = 0;
  for (const secrets::Suspect& suspect : secrets::Judge(catalogue, text, true).verdict()) {
    const std::string_view value = text.substr(suspect.span.begin, suspect.span.size());
    if (secrets::find_mark(value) != std::string_view::npos ||
        contains(value, "paddock-placeholder-"))
      continue;
    masked.append(text, from, suspect.span.begin - from)
        .append(secrets::placeholder_for(salt, value, catalogue.recognise("", value).public_size));
    from = suspect.span.end;
  }
  return masked.append(text, from);
}

}  // namespace

AgentSecrets::AgentSecrets(const StateFolder& state, const Sandbox& sandbox,
                           const egress::Vault& vault, std::vector<secrets::FoundKey>& keys)
    : vault_(vault),
      keys_(keys),
      masker_(secrets::Masker::of(sandbox.profile, state.masking(), sandbox.project)),
      catalogue_(secrets::Catalogue::with(sandbox.profile.secrets)),
      spotter_(sandbox.profile.secrets) {}

Result<std::string> AgentSecrets::mask_as(const std::string& format, const std::string& name,
                                          const std::string& real, std::string_view text) {
  ASSIGN(const secrets::Masking masking, masker_->masking(format.empty() ? "json" : format));
  ASSIGN(secrets::Masked masked, masking.mask(text));
  // The path of a hook or a server can look as random as a key does.
  std::erase_if(masked.keys, [&](const secrets::Key& key) {
    if (!format.empty() || !is_in_a_files_path(text, key.span)) return false;
    masked.text = replace_all(masked.text, key.placeholder, key.written->reveal());
    return true;
  });
  std::string shown = mask_known(masked.text);
  Strings placeholders;
  for (secrets::Key& key : masked.keys) {
    placeholders.push_back(key.placeholder);
    keys_.push_back({name, std::move(key)});
  }
  if (!placeholders.empty()) {
    sources_.push_back(JsonObject{{"name", name},
                                  {"file", real},
                                  {"format", format},
                                  {"placeholders", to_json(placeholders)}});
  }
  return shown;
}

Result<JsonObject> AgentSecrets::mask_settings(const std::string& name, const std::string& real,
                                               const JsonObject& settings) {
  const std::string json = to_text(settings);
  ASSIGN(const std::string text, masker_ ? mask_as("", name, real, json) : mask_known(json));
  const auto masked = parse_json(text);
  if (!masked) return fail("its secrets cannot be told from the rest");
  return masked->get_object();
}

Result<std::string> AgentSecrets::mask_file(const std::string& name, const std::string& real,
                                            const std::string& text) {
  std::string format = masker_ ? masker_->format_of(real) : "";
  if (masker_ && format.empty()) format = catalogue_->format_of(name);
  if (!format.empty() && !masker_->is_example(real)) return mask_as(format, name, real, text);
  if (contains(text, std::string_view("\0", 1))) return text;
  // Code has many a word that could be a secret, so it is masked only if it surely has one.
  const bool is_json = name.ends_with(".json");
  const bool is_script = text.starts_with("#!") || name.ends_with(".sh");
  if (masker_ && (is_json || is_script) && spotter_.finds_one_in(text))
    return mask_as(is_json ? "json" : "assignments", name, real, text);
  return mask_text(text);
}

Result<std::string> AgentSecrets::mask_text(std::string_view text) {
  std::string known = mask_known(text);
  if (!masker_) return known;
  ASSIGN(const std::string salt, masker_->salt());
  std::string masked;
  std::string_view rest = known;
  // A private key without its last line, as one that is only spoken of, ends with its string.
  for (size_t at = 0; at != std::string_view::npos; rest.remove_prefix(std::min(at, rest.size()))) {
    at = rest.find('"', rest.find("PRIVATE KEY"));
    if (at != std::string_view::npos) at = rest.find_last_not_of('\\', at - 1) + 1;
    masked += with_shapes_masked(*catalogue_, salt, rest.substr(0, at));
  }
  return masked;
}

std::string AgentSecrets::mask_known(std::string_view text) {
  for (; keys_added_ < keys_.size(); ++keys_added_) {
    const secrets::FoundKey& found = keys_[keys_added_];
    if (found.is_in_the_open) continue;
    of_keys_.add(found.key.written->reveal(), found.key.placeholder);
    if (found.key.is_in_url) of_keys_.add(found.key.value(), found.key.placeholder);
  }
  const auto brokered = of_vault_.in(vault_);
  std::string rest = brokered ? brokered->in_text(text) : std::string(text);
  return keys_.empty() ? rest : egress::Scrubber(of_keys_).feed(rest, true);
}

bool AgentSecrets::is_dependency(const std::string& name) const {
  return catalogue_->is_in_dependency(name);
}

std::vector<secrets::FoundKey> recall_agents_keys(const StateFolder& state,
                                                  const Sandbox& sandbox) {
  std::vector<secrets::FoundKey> keys;
  const auto masker = secrets::Masker::of(sandbox.profile, state.masking(), sandbox.project);
  const auto recall = [&](const Json& source) -> Status {
    const std::string name = text_of(source, "name");
    const std::string format = text_of(source, "format");
    ASSIGN(std::string text,
           workspace::read_plain_file(text_of(source, "file"), max_settings_bytes));
    if (format.empty()) {
      ASSIGN(const JsonObject settings, policy::read_settings(name, text));
      text = to_text(settings);
    }
    ASSIGN(const secrets::Masking masking, masker->masking(format.empty() ? "json" : format));
    ASSIGN(secrets::Masked masked, masking.mask(text));
    const Strings given = strings_of(source, "placeholders");
    for (secrets::Key& key : masked.keys) {
      if (contains(given, key.placeholder)) keys.push_back({name, std::move(key)});
    }
    return done;
  };
  if (!masker) return keys;
  const Ledger ledger = Ledger::read(state.sandbox(sandbox.id));
  for (const Json& source : ledger.keys) ignore(recall(source));
  return keys;
}

}  // namespace paddock::plan
