#include "policy/prices.h"

#include <algorithm>

#include "policy/fields.h"

namespace paddock::policy {
namespace {

Rates read_rates(TomlTable& table) {
  const auto read = [&](std::string_view key) {
    std::optional<double> value;
    table.amount(key, value, true);
    return value;
  };
  Rates rates = rates_of(read("input").value_or(0), read("output").value_or(0), read("cache_read"),
                         read("cache_write"));
  rates.cache_write_1h = read("cache_write_1h").value_or(rates.cache_write_1h);
  for (const char* key : {"input", "output"}) {
    if (!table.has(key)) table.problem(key, "is missing; give dollars for a million tokens, or 0");
  }
  return rates;
}

std::vector<LongRates> read_long_rates(TomlTable& table) {
  std::vector<LongRates> lengths;
  const auto read = [&](TomlTable& step) {
    std::optional<std::int64_t> above;
    step.count("above", above);
    if (!step.has("above")) step.problem("above", "is missing; give a number of input tokens");
    lengths.push_back({above.value_or(0), read_rates(step)});
  };
  if (table.is_table("long")) {
    table.table("long", read);
  } else {
    table.tables("long", read);
  }
  std::ranges::sort(lengths, {}, &LongRates::above);
  return lengths;
}

}  // namespace

Rates rates_of(double input, double output, std::optional<double> cache_read,
               std::optional<double> cache_write) {
  const double write = cache_write.value_or(input);
  return {input, output, cache_read.value_or(input), write, std::max(write, 2 * input)};
}

std::string tier_named(std::string_view word) {
  static const StringMap synonyms{{"auto", ""},
                                  {"unspecified", ""},
                                  {"traffic_type_unspecified", ""},
                                  {"default", "standard"},
                                  {"scale", "standard"},
                                  {"reserved", "standard"},
                                  {"on_demand", "standard"},
                                  {"provisioned_throughput", "standard"},
                                  {"on_demand_flex", "flex"},
                                  {"priority", "fast"},
                                  {"on_demand_priority", "fast"}};
  const auto found = synonyms.find(lower(word));
  return found != synonyms.end() ? found->second : lower(word);
}

void read_day(TomlTable& table, std::string_view key, std::string& day) {
  table.string(key, [&](const std::string& text) -> Status {
    day = text;
    if (matches_glob("2*-*-*", text) && text.size() == 10 && text[4] == '-' && text[7] == '-')
      return done;
    return fail(R"(write the day like "2027-01-31")");
  });
}

Price read_price(TomlTable& table) {
  Price price;
  table.one_or_list("models",
                    [&](const std::string& text) { return into(price.models)(lower(trim(text))); });
  if (price.models.empty()) table.problem("models", R"(is missing; add models = ["name*"])");
  read_day(table, "from", price.from);
  price.rates = read_rates(table);
  std::optional<double> search;
  table.amount("web_search", search, true);
  price.web_search = search.value_or(price.web_search);
  price.long_rates = read_long_rates(table);
  table.table("tiers", [&](TomlTable& tiers) {
    for (const std::string& name : tiers.keys()) {
      std::optional<double> factor;
      tiers.amount(name, factor, true);
      price.tiers[tier_named(name)] = factor.value_or(1);
    }
  });
  return price;
}

void read_prices(TomlTable& table, Prices& prices) {
  table.tables("prices", [&](TomlTable& entry) { prices.push_back(read_price(entry)); });
}

bool matches_model(std::string_view glob, std::string_view model) {
  if (!contains(glob, "*")) return equal_ignoring_case(glob, model);
  return matches_glob(replace_all(lower(glob), "*", "**"), lower(model));
}

const Price* find_price(const Prices& prices, std::string_view model, std::string_view day) {
  const std::string_view bare = model.substr(model.rfind('/') + 1);
  const Price* best = nullptr;
  size_t longest = 0;
  for (const Price& price : prices) {
    for (const std::string& glob : price.models) {
      if (glob.size() < longest || price.from > day) continue;
      if (!matches_model(glob, bare) && (bare == model || !matches_model(glob, model))) continue;
      best = &price;
      longest = glob.size();
    }
  }
  return best;
}

}  // namespace paddock::policy
