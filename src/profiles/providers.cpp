#include "profiles/providers.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/files.h"
#include "base/process.h"
#include "base/state_folder.h"
#include "policy/logins.h"
#include "policy/presets.h"
#include "policy/toml_json.h"
#include "policy/toml_reader.h"
#include "profiles/loader.h"

namespace paddock::profiles {
namespace {

using Layers = std::vector<policy::Layer>;
using Choice = policy::ProviderChoices::Choice;

// What the layers say before their providers are filled in, without which they may not combine.
struct Outline {
  policy::Profile profile;
  size_t after_agents = 0;  // the place behind the last layer that names an agent's command
  std::map<size_t, policy::Provider> providers;  // by their layers' places
};

// Any problem is left for combine().
Outline outline_of(const Layers& layers) {
  Outline outline;
  if (layers.empty()) return outline;
  if (auto common = policy::combine({})) outline.profile = std::move(*common);
  for (size_t at = 0; at < layers.size(); ++at) {
    const size_t commands = outline.profile.agent.commands.size();
    policy::Provider provider;
    const auto read = [&](policy::TomlTable& root) {
      policy::read_profile_table(root, layers[at].name, outline.profile);
      root.table("provider", [&](policy::TomlTable& table) { read_provider(table, provider); });
    };
    ignore(policy::TomlTable::read_document(layers[at].name, layers[at].text, read));
    if (outline.profile.agent.commands.size() > commands) outline.after_agents = at + 1;
    if (!provider.cases.empty()) outline.providers[at] = std::move(provider);
  }
  return outline;
}

std::string settings_path(const policy::Agent& agent, const Caller& caller) {
  const std::string& file = agent.provider.file;
  for (const auto& [path, place] : agent.moved) {
    const size_t end = std::min(place.find('/'), place.size());
    const auto folder = caller.environment.find(place.substr(1, end - 1));
    if (is_within(file, path) && folder != caller.environment.end() && !folder->second.empty())
      return folder->second + place.substr(end) + file.substr(path.size());
  }
  return resolve_path(file, caller.home, "/");
}

// One that cannot be read stops the start later, where the settings are brought along.
// `beside` names another file in the same folder.
Json callers_settings(const policy::Profile& profile, const Caller& caller,
                      const std::string& beside = "") {
  if (profile.agent.provider.file.empty() || caller.home.empty() || !profile.personal.enabled)
    return {};
  std::string path = settings_path(profile.agent, caller);
  if (!beside.empty()) path = join_path(parent_of(path), name_of(beside));
  const auto real = real_path(path);
  const auto folder = real_path(parent_of(path));
  if (!real || !folder) return {};
  if (!caller.project.empty() &&
      (is_within(path, caller.project) || is_within(*folder, caller.project) ||
       is_within(*real, caller.project)))
    return {};
  const auto text = read_file(*real, max_profile_bytes);
  if (!text) return {};
  const auto document = policy::read_settings(path, *text);
  return document ? Json(*document) : Json();
}

// From the weakest to the strongest: the environment, the agent's settings, and its arguments.
StringMap callers_variables(const policy::Profile& profile, const Caller& caller) {
  const policy::ProviderChoices& rules = profile.agent.provider;
  StringMap given;
  std::string lines = "\n";
  // A line of a prompt is no flag.
  for (const std::string& argument : caller.arguments)
    lines.append(replace_all(argument, "\n", " ")).push_back('\n');
  for (const auto& [name, pattern] : rules.arguments) {
    if (std::string value;
        !caller.arguments.empty() && RE2::PartialMatch(lines, RE2(pattern, RE2::Quiet), &value))
      given[name] = std::move(value);
  }
  const Json settings = callers_settings(profile, caller);
  if (const JsonObject* table = member(settings, rules.table).if_object()) {
    for (const auto& entry : *table) {
      const Json& value = entry.value();
      given.emplace(entry.key(),
                    value.is_string() ? std::string(value.get_string()) : to_text(value));
    }
  }
  for (const auto& [name, keys] : rules.keys) {
    for (const std::string& key : keys) {
      const std::string place = policy::with_values(key, given);
      const size_t mark = place.find('#');
      std::string value =
          mark == std::string::npos
              ? policy::text_at(settings, place)
              : policy::text_at(callers_settings(profile, caller, place.substr(0, mark)),
                                place.substr(mark + 1));
      if (!value.empty()) given.emplace(name, std::move(value));
    }
  }
  given.insert(caller.environment.begin(), caller.environment.end());
  return given;
}

// A profile that sets one of the variables that choose a provider has made the choice itself.
const Choice* choice_in(const policy::Profile& profile, const StringMap& variables) {
  const std::vector<Choice>& choices = profile.agent.provider.choices;
  const auto is_settled = [&](const Choice& choice) {
    return std::ranges::any_of(choice.when,
                               [&](const auto& one) { return profile.env.contains(one.first); });
  };
  if (std::ranges::any_of(choices, is_settled)) return nullptr;
  const auto found = std::ranges::find_if(
      choices, [&](const Choice& choice) { return policy::all_hold(choice.when, variables); });
  const bool is_own = found == choices.end() || (found->preset.empty() && found->refuse.empty());
  return is_own ? nullptr : &*found;
}

// The flag -e may set a choice aside, or hand the jail a gateway that has no preset.
bool is_overruled(const Choice& choice, const StringMap& flags) {
  return std::ranges::any_of(choice.when, [&](const auto& one) {
    return flags.contains(one.first) && (!choice.refuse.empty() || !policy::all_hold({one}, flags));
  });
}

std::string passed_variables(const Strings& globs, const StringMap& variables) {
  std::string text;
  for (const auto& [name, value] : variables) {
    const auto names_it = [&variable = name](const auto& glob) {
      return matches_glob(glob, variable);
    };
    if (is_word(name, "_") && !value.empty() && std::ranges::any_of(globs, names_it))
      text += fmt::format("env.{} = {}\n", name, to_text(Json(value)));
  }
  return text;
}

// The texts of the layers that the provider stands for.
Result<Strings> fill_provider(const policy::Provider& provider, const policy::Agent& agent,
                              const StringMap& variables) {
  StringMap values;
  for (const auto& [name, value] : provider.values) {
    ASSIGN(values[name], value.value_in(variables, agent.commands));
  }
  Strings own_hosts;
  for (const auto& [variable, host] : agent.base_urls) own_hosts.push_back(host);
  Strings texts{fmt::format("provider.replaces = {}\n", to_text(to_json(own_hosts)))};
  for (const policy::ProviderCase& part : provider.cases) {
    const auto is_used = [&](const std::string& name) { return contains(agent.commands, name); };
    StringMap known = values;
    known.insert(variables.begin(), variables.end());
    if ((!part.agents.empty() && std::ranges::none_of(part.agents, is_used)) ||
        !policy::all_hold(part.when, known))
      continue;
    if (!part.refuse.empty()) return fail(Fault::Invalid, "{}", part.refuse);
    for (const auto& [name, text] : part.sets) values[name] = policy::with_values(text, values);
    if (std::string text = passed_variables(part.passes, variables); !text.empty())
      texts.push_back(std::move(text));
    if (!part.adds.empty()) texts.push_back(policy::with_values(part.adds, values));
  }
  return texts;
}

Status add_chosen_preset(Layers& layers, Outline& outline, const Choice& choice) {
  if (!choice.refuse.empty()) return fail(Fault::Invalid, "{}", choice.refuse);
  if (!policy::is_preset(choice.preset)) {
    return fail(Fault::Invalid, "{} chooses the provider {}, for which there is no preset",
                choice.when.begin()->first, printable(choice.preset));
  }
  Loader loader("/nonexistent");
  TRY(loader.add(choice.preset));
  layers.insert(layers.begin() + static_cast<std::ptrdiff_t>(outline.after_agents),
                loader.layers().begin(), loader.layers().end());
  outline = outline_of(layers);
  return done;
}

Status fill_providers(Layers& layers, const Outline& outline, const StringMap& callers) {
  StringMap variables = outline.profile.env;
  variables.insert(callers.begin(), callers.end());
  Layers all;
  Layers waiting;  // for the agent's preset, whose settings they replace
  for (size_t at = 0; at < layers.size(); ++at) {
    all.push_back(layers[at]);
    if (const auto found = outline.providers.find(at); found != outline.providers.end()) {
      auto texts = fill_provider(found->second, outline.profile.agent, variables);
      if (!texts) return texts.error().within(layers[at].name);
      for (std::string& text : *texts)
        waiting.push_back({layers[at].name + ", as configured here", std::move(text)});
    }
    if (at + 1 < outline.after_agents) continue;
    all.insert(all.end(), waiting.begin(), waiting.end());
    waiting.clear();
  }
  layers = std::move(all);
  return done;
}

}  // namespace

Caller Caller::here(std::string project, Strings arguments) {
  return {whole_environment(), home_folder(), std::move(project), std::move(arguments)};
}

Status add_providers(Layers& layers, const Caller& caller, const StringMap& flags) {
  // Every start comes here, so layers that do not even mention one are not parsed.
  const auto mentions = [](const policy::Layer& one) { return contains(one.text, "provider"); };
  if (std::ranges::none_of(layers, mentions)) return done;
  Outline outline = outline_of(layers);
  const StringMap callers = callers_variables(outline.profile, caller);
  if (outline.providers.empty()) {
    const Choice* choice = choice_in(outline.profile, callers);
    if (choice != nullptr && !is_overruled(*choice, flags))
      TRY(add_chosen_preset(layers, outline, Choice(*choice)));
  }
  for (const auto& [name, value] : flags) outline.profile.env[name] = value;
  return fill_providers(layers, outline, callers);
}

Result<policy::Profile> combine_with_providers(Layers layers, const Caller& caller) {
  const Outline outline = outline_of(layers);
  TRY(fill_providers(layers, outline, callers_variables(outline.profile, caller)));
  return policy::combine(layers);
}

bool has_provider(const Layers& layers) {
  return !outline_of(layers).providers.empty();
}

Status check_provider(const Layers& layers, const Caller& caller) {
  const Outline outline = outline_of(layers);
  if (!outline.providers.empty()) return done;
  const Choice* choice = choice_in(outline.profile, callers_variables(outline.profile, caller));
  if (choice == nullptr) return done;
  return fail(Fault::Invalid,
              "{}, here or in the agent's settings, chooses another provider than this sandbox "
              "has; unset it, or make a new sandbox with `paddock run`",
              choice->when.begin()->first);
}

}  // namespace paddock::profiles
