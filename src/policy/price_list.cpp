#include "policy/price_list.h"

#include <algorithm>

#include "base/log.h"
#include "policy/fields.h"
#include "policy/model_names.h"

namespace paddock::policy {
namespace {

constexpr size_t versions_compared = 3;
constexpr double margin_of_a_guess = 2;
constexpr Rates rates_of_a_stranger{15, 75, 1.5, 18.75, 30};

void add_margin(Rates& rates) {
  for (double* rate : {&rates.input, &rates.output, &rates.cache_read, &rates.cache_write,
                       &rates.cache_write_1h}) {
    *rate *= margin_of_a_guess;
  }
}

// Without the keys that have their defaults.
std::string rates_as_toml(const Rates& rates) {
  std::string text = fmt::format("input = {}, output = {}", rates.input, rates.output);
  if (rates.cache_read != rates.input) text += fmt::format(", cache_read = {}", rates.cache_read);
  if (rates.cache_write != rates.input)
    text += fmt::format(", cache_write = {}", rates.cache_write);
  if (rates != rates_of(rates.input, rates.output, rates.cache_read, rates.cache_write))
    text += fmt::format(", cache_write_1h = {}", rates.cache_write_1h);
  return text;
}

std::string price_as_toml(const Listing& listing, const Price& price) {
  std::string text = fmt::format("models = {}, as_of = {}, ", to_quoted(listing.model()),
                                 to_quoted(listing.as_of));
  if (!price.from.empty()) text += fmt::format("from = {}, ", to_quoted(price.from));
  text += rates_as_toml(price.rates);
  if (price.web_search != Price().web_search)
    text += fmt::format(", web_search = {}", price.web_search);
  Strings lengths;
  lengths.reserve(price.long_rates.size());
  for (const LongRates& step : price.long_rates)
    lengths.push_back(fmt::format("{{ above = {}, {} }}", step.above, rates_as_toml(step.rates)));
  if (!lengths.empty()) text += fmt::format(", long = [{}]", join(lengths, ", "));
  for (const auto& [tier, factor] : price.tiers)
    text += fmt::format(", tiers.{} = {}", tier, factor);
  if (listing.open_weights) text += ", open_weights = true";
  return fmt::format("  {{ {} }},\n", text);
}

// A catalogue tells neither of announced changes nor of every tier. What is known of those stays,
// as long as the catalogue has the rates that they go with.
Listing renewed(const Listing& old, Listing fresh) {
  Price& price = fresh.prices.front();
  const auto same = std::ranges::find(old.prices, price.rates, &Price::rates);
  fresh.open_weights = fresh.open_weights || old.open_weights;
  if (same == old.prices.end()) return fresh;
  price.tiers.insert(same->tiers.begin(), same->tiers.end());
  price.web_search = same->web_search;
  if (price.long_rates.empty()) price.long_rates = same->long_rates;
  fresh.prices.insert(fresh.prices.end(), same + 1, old.prices.end());
  return fresh;
}

}  // namespace

const Price& Listing::on(std::string_view day) const {
  const Price* current = &prices.front();
  for (const Price& price : prices) {
    if (price.from <= day) current = &price;
  }
  return *current;
}

const PriceList& PriceList::shipped() {
  static const PriceList list = [] {
    const char* text =
#include "generated/prices.inc"
        ;
    auto parsed = parse("prices.toml", text);
    if (!parsed) panic(parsed.error().message);
    return std::move(*parsed);
  }();
  return list;
}

Result<PriceList> PriceList::parse(const std::string& name, std::string_view text) {
  PriceList list;
  const auto read_entry = [&](TomlTable& entry) {
    Price price = read_price(entry);
    if (price.models.size() != 1 || contains(price.models.front(), "*")) {
      entry.problem("models", "name one model, without a *");
      return;
    }
    Listing& listing = list.listings_[plain_model_name(price.models.front())];
    read_day(entry, "as_of", listing.as_of);
    entry.flag("open_weights", listing.open_weights);
    listing.prices.push_back(std::move(price));
    std::ranges::sort(listing.prices, {}, &Price::from);
  };
  TRY(TomlTable::read_document(name, text, [&](TomlTable& root) {
    read_day(root, "date", list.date_);
    root.list("providers", into(list.providers_));
    root.tables("prices", read_entry);
  }));
  return list;
}

std::string PriceList::to_toml() const {
  std::string text = fmt::format("date = {}\nproviders = {}\nprices = [\n", to_quoted(date_),
                                 to_text(to_json(providers_)));
  for (const auto& [name, listing] : listings_) {
    for (const Price& price : listing.prices) text += price_as_toml(listing, price);
  }
  return text + "]\n";
}

const Listing* PriceList::find(std::string_view model) const {
  const std::string name = plain_model_name(model);
  auto found = listings_.find(name);
  if (found == listings_.end()) found = listings_.find(without_snapshot(name));
  return found != listings_.end() ? &found->second : nullptr;
}

Price PriceList::guess(std::string_view model, std::string_view day) const {
  const std::string family = lineage_of(model).family;
  std::multimap<std::vector<std::int64_t>, const Price*, std::greater<>> relatives;
  // A relative's name begins with the same word.
  const std::string stem = family.substr(0, family.find('-'));
  for (auto at = listings_.lower_bound(stem);
       !stem.empty() && at != listings_.end() && at->first.starts_with(stem); ++at) {
    const Lineage lineage = lineage_of(at->first);
    if (lineage.family == family) relatives.emplace(lineage.version, &at->second.on(day));
  }
  auto end = relatives.begin();
  for (size_t i = 0; i < versions_compared && end != relatives.end(); ++i)
    end = relatives.upper_bound(end->first);
  Price dearest;
  for (auto at = relatives.begin(); at != end; ++at) {
    const Rates& rates = at->second->rates;
    if (rates.input + rates.output > dearest.rates.input + dearest.rates.output)
      dearest = *at->second;
  }
  if (dearest.models.empty()) return {.models = {lower(model)}, .rates = rates_of_a_stranger};
  dearest.models = {lower(model)};
  dearest.from.clear();
  add_margin(dearest.rates);
  for (LongRates& step : dearest.long_rates) add_margin(step.rates);
  return dearest;
}

void PriceList::update(const std::vector<Listing>& catalogue) {
  for (const Listing& fresh : catalogue) {
    Listing& own = listings_[plain_model_name(fresh.model())];
    if (fresh.as_of >= own.as_of) own = renewed(own, fresh);
    date_ = std::max(date_, fresh.as_of);
  }
}

void PriceList::catch_up_with(const PriceList& release) {
  for (const auto& [name, listing] : release.listings_) {
    const auto [own, is_new] = listings_.try_emplace(name, listing);
    if (!is_new && listing.as_of > own->second.as_of) own->second = listing;
  }
  date_ = std::max(date_, release.date_);
  providers_ = release.providers_;
}

std::string today() {
  return format_time(now_ms()).substr(0, 10);
}

}  // namespace paddock::policy
