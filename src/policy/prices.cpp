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
  Rates rates{read("input").value_or(0), read("output").value_or(0)};
  rates.cache_read = read("cache_read").value_or(rates.input);
  rates.cache_write = read("cache_write").value_or(rates.input);
  rates.cache_write_1h =
      read("cache_write_1h").value_or(std::max(rates.cache_write, 2 * rates.input));
  for (const char* key : {"input", "output"}) {
    if (!table.has(key)) table.problem(key, "is missing; give dollars for a million tokens, or 0");
  }
  return rates;
}

Price read_price(TomlTable& table) {
  Price price;
  table.one_or_list("models",
                    [&](const std::string& text) { return into(price.models)(lower(trim(text))); });
  if (price.models.empty()) table.problem("models", R"(is missing; add models = ["name*"])");
  table.string("from", [&](const std::string& text) -> Status {
    price.from = text;
    if (matches_glob("2*-*-*", text) && text.size() == 10 && text[4] == '-' && text[7] == '-')
      return done;
    return fail(R"(write the day like "2027-01-31")");
  });
  price.rates = read_rates(table);
  std::optional<double> search;
  table.amount("web_search", search, true);
  price.web_search = search.value_or(fallback_price().web_search);
  table.table("long", [&](TomlTable& inner) {
    if (!table.has("long")) return;
    inner.count("above", price.long_above);
    if (!inner.has("above")) inner.problem("above", "is missing; give a number of input tokens");
    price.long_rates = read_rates(inner);
  });
  return price;
}

}  // namespace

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

const Prices& list_prices() {
  static const Prices prices = [] {
    const char* text =
#include "generated/prices.inc"
        ;
    Prices read;
    const Status parsed = TomlTable::read_document("prices.toml", text, [&](TomlTable& root) {
      root.table("llm", [&](TomlTable& table) { read_prices(table, read); });
    });
    if (!parsed) panic(parsed.error().message);
    return read;
  }();
  return prices;
}

const Price& fallback_price() {
  static const Price price{.rates = {15, 75, 1.5, 18.75, 30}, .web_search = 0.01};
  return price;
}

}  // namespace paddock::policy
