#include "api/endpoints.h"
#include "http/client.h"
#include "llmproxy/ledger.h"
#include "policy/catalogue.h"
#include "policy/model_names.h"
#include "policy/url.h"

namespace paddock::api {
namespace {

contract::Rates rates_shown(const policy::Rates& rates) {
  return {rates.input, rates.output, rates.cache_read, rates.cache_write, rates.cache_write_1h};
}

contract::Price price_shown(const policy::Price& price, std::string source,
                            std::string as_of = "") {
  contract::Price shown{rates_shown(price.rates)};
  shown.model = join(price.models, " ");
  shown.source = std::move(source);
  shown.as_of = contract::unless_empty(std::move(as_of));
  for (const policy::LongRates& step : price.long_rates)
    shown.long_rates.push_back({rates_shown(step.rates), step.above});
  shown.tiers = price.tiers;
  shown.web_search = price.web_search;
  return shown;
}

Reply<contract::PriceTable> show_prices(Call& call, const contract::PriceQuery& query) {
  const policy::PriceList& list = call.facilities.ledger.prices().list();
  const policy::Prices& configured = call.facilities.config.prices;
  const std::string day = policy::today();
  contract::PriceTable table{list.date(), policy::PriceList::shipped().date()};
  auto& rows = table.prices;
  if (query.model.empty()) {
    for (const policy::Price& price : configured) {
      if (price.from <= day) rows.push_back(price_shown(price, "configuration"));
    }
    for (const auto& [name, listing] : list.listings())
      rows.push_back(price_shown(listing.on(day), "list", listing.as_of));
  } else if (const policy::Price* price = policy::find_price(configured, query.model, day)) {
    rows.push_back(price_shown(*price, "configuration"));
  } else if (policy::is_served_free(query.model)) {
    const policy::Price nothing{.models = {query.model}, .web_search = 0};
    rows.push_back(price_shown(nothing, "list"));
  } else if (const policy::Listing* listing = list.find(query.model)) {
    rows.push_back(price_shown(listing->on(day), "list", listing->as_of));
  } else {
    rows.push_back(price_shown(list.guess(query.model, day), "guess"));
  }
  co_return table;
}

// A caller who could lower the prices could spend past every cap.
Status may_change_prices(const config::DaemonConfig& config) {
  if (!config.is_service() && !config.price_list) return done;
  return fail(Fault::Denied,
              "this daemon takes its prices from its configuration: name a catalogue's file in "
              "llm.catalogue there, and reload it");
}

Reply<std::string> fetch_catalogue(http::Client& client, std::string address) {
  CO_ASSIGN(const policy::Url url, policy::Url::parse(address));
  http::Call call{.method = "GET",
                  .destination = {url.tls, url.endpoint.host, url.endpoint.port},
                  .target = url.target,
                  .timeout = 60s,
                  .limit = policy::max_catalogue_bytes,
                  .needs_plain_reply = true};
  CO_ASSIGN(http::Reply reply, co_await client.fetch(std::move(call)));
  if (reply.status == 200) co_return std::move(reply.body);
  co_return fail(Fault::Invalid, "{} answered {}{}", url.endpoint.host, reply.status,
                 reply.status / 100 == 3 ? "; give the address that it redirects to" : "");
}

contract::ImportedPrices compare_prices(const policy::PriceList& before,
                                        const policy::PriceList& after) {
  contract::ImportedPrices news;
  for (const auto& [name, listing] : after.listings()) {
    const auto old = before.listings().find(name);
    if (old == before.listings().end()) {
      news.added.push_back(listing.model());
      continue;
    }
    policy::Price was = old->second.on(policy::today());
    const policy::Price& is = listing.on(policy::today());
    was.models = is.models;
    was.from = is.from;
    if (was != is) news.changed.push_back(listing.model());
  }
  return news;
}

Reply<contract::ImportedPrices> import_prices(Call& call, const contract::CatalogueSource& source) {
  const Facilities& facilities = call.facilities;
  CO_TRY(may_change_prices(facilities.config));
  llmproxy::PriceBook& book = facilities.ledger.prices();
  CO_ASSIGN(std::string text,
            co_await http::read_whole(call.request.body.get(), policy::max_catalogue_bytes));
  if (!source.url.empty()) {
    CO_ASSIGN(text, co_await fetch_catalogue(facilities.client, source.url));
  }
  const Strings providers =
      source.providers.empty() ? book.list().providers() : split(source.providers, ",");
  const auto read = [&] { return policy::read_catalogue(text, providers, policy::today()); };
  const auto listings = co_await facilities.workers.run(read);
  if (!listings) co_return listings.error().within("the catalogue was not taken");
  CO_TRY(may_change_prices(facilities.config));  // it may have been reloaded meanwhile
  const policy::PriceList before = book.list();
  CO_TRY(book.import(*listings));
  contract::ImportedPrices news = compare_prices(before, book.list());
  news.models = std::ssize(*listings);
  co_return news;
}

Reply<Nothing> reset_prices(Call& call) {
  CO_TRY(may_change_prices(call.facilities.config));
  CO_TRY(call.facilities.ledger.prices().forget_imports());
  co_return nothing;
}

}  // namespace

Endpoints price_routes() {
  return {serve(routes::get_prices, show_prices), serve(routes::import_prices, import_prices),
          serve(routes::reset_prices, reset_prices)};
}

}  // namespace paddock::api
