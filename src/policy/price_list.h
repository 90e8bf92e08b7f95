#pragma once

#include "base/result.h"
#include "policy/prices.h"

namespace paddock::policy {

// The list price of one model.
struct Listing {
  Prices prices;              // each names just that model; the earliest `from` first
  std::string as_of;          // the day on which they were known to be right
  bool open_weights = false;  // anybody can run it

  const std::string& model() const { return prices.front().models.front(); }
  const Price& on(std::string_view day) const;
};

// List prices, by exact names: no model is ever given another's.
class PriceList {
 public:
  // config/prices.toml
  static const PriceList& shipped();
  static Result<PriceList> parse(const std::string& name, std::string_view text);
  std::string to_toml() const;

  // The day on which the list was made, or last took a catalogue in.
  const std::string& date() const { return date_; }
  // Whose models are taken from a catalogue that has many providers, unless others are asked for.
  const Strings& providers() const { return providers_; }
  const std::map<std::string, Listing>& listings() const { return listings_; }

  // Knows a model by its snapshots' and the clouds' names too. Null where it has no price.
  const Listing* find(std::string_view model) const;
  // What a model without a price is unlikely to exceed: twice the dearest of its family's three
  // latest versions, or without a family, more than all but a few models cost.
  Price guess(std::string_view model, std::string_view day) const;

  // Takes in a catalogue's listings, unless it has later ones.
  void update(const std::vector<Listing>& catalogue);
  // Takes in the listings of a list that a release has brought, where they are later than its own.
  void catch_up_with(const PriceList& release);

 private:
  std::string date_;
  Strings providers_;
  std::map<std::string, Listing> listings_;  // by plain name
};

// Today in UTC, as YYYY-MM-DD.
std::string today();

}  // namespace paddock::policy
