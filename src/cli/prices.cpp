#include "base/files.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/render.h"
#include "policy/catalogue.h"

namespace paddock::cli {
namespace {

struct PricesOptions {
  std::string model;
  std::string catalogue;
  Strings providers;
  bool reset = false;
  bool json = false;
};

Strings price_row(const contract::Price& price) {
  Strings more;
  more.reserve(price.long_rates.size() + price.tiers.size());
  for (const contract::LongRates& step : price.long_rates)
    more.push_back(fmt::format("{:g}/{:g} above {}", step.input, step.output, step.above));
  for (const auto& [tier, factor] : price.tiers)
    more.push_back(fmt::format("{} x{:.3g}", printable(tier), factor));
  const auto rate = [](double dollars) { return fmt::format("{:g}", dollars); };
  return {printable(price.model),
          rate(price.input),
          rate(price.cache_read),
          rate(price.cache_write),
          rate(price.output),
          printable(price.as_of.value_or(price.source)),
          more.empty() ? "-" : join(more, ", ")};
}

std::string render_prices(const contract::PriceTable& prices) {
  std::vector<Strings> rows{
      {"MODEL", "INPUT", "CACHE READ", "CACHE WRITE", "OUTPUT", "AS OF", "ALSO"}};
  rows.reserve(prices.prices.size() + 1);
  for (const contract::Price& price : prices.prices) rows.push_back(price_row(price));
  std::string text = table(rows);
  if (rows.size() == 2 && prices.prices.front().source == "guess")
    text += "This model has no price. Budgets count it at these rates.\n";
  text += fmt::format("US dollars for a million tokens. The table is of {}", prices.date);
  if (prices.date != prices.shipped) text += fmt::format(", the shipped one of {}", prices.shipped);
  return text + ".\n";
}

Outcome import_catalogue(Client& client, const PricesOptions& options) {
  contract::CatalogueSource source{.providers = join(options.providers, ",")};
  std::string text;
  if (contains(options.catalogue, "://")) {
    source.url = options.catalogue;
  } else {
    CO_ASSIGN(text, read_file(options.catalogue, policy::max_catalogue_bytes));
  }
  CO_ASSIGN(const auto news, co_await client.call(routes::import_prices(source).uploading(text)));
  print(options.json
            ? render_json(news)
            : fmt::format("read the prices of {}: {} new, {} changed\n",
                          counted(news.models, "model"), news.added.size(), news.changed.size()));
  co_return 0;
}

Outcome run_prices(Client& client, const PricesOptions& options) {
  const bool imports = !options.catalogue.empty();
  if (!imports && !options.providers.empty())
    co_return fail(Fault::Invalid, "--provider goes with --import");
  if (!options.model.empty() && (imports || options.reset))
    co_return fail(Fault::Invalid, "--import and --reset take no model");
  if (imports) co_return co_await import_catalogue(client, options);
  if (options.reset) {
    CO_TRY(co_await client.call(routes::reset_prices()));
    co_return 0;
  }
  const contract::PriceQuery query{options.model};
  CO_ASSIGN(const auto prices, co_await client.call(routes::get_prices(query)));
  print(options.json ? render_json(prices) : render_prices(prices));
  co_return 0;
}

}  // namespace

Command prices_command() {
  const auto options = std::make_shared<PricesOptions>();
  return {
      .name = "prices",
      .summary = "Show the models' prices, or take newer ones",
      .detail = "A running daemon charges imported prices at once.",
      .parameters =
          {Parameter{"model", &options->model, "Show only what this one is charged"},
           Parameter{"--import", &options->catalogue, "Take the prices in a models.dev catalogue"}
               .takes("FILE|URL")
               .offers(Offer::Files)
               .not_empty(),
           Parameter{"--provider", &options->providers, "Take this provider from a whole catalogue"}
               .takes("NAME"),
           Parameter{"--reset", &options->reset, "Go back to the shipped prices"}.excludes(
               "--import"),
           json_flag(&options->json, "Print one JSON object")},
      .action = with_daemon(run_prices, options)};
}

}  // namespace paddock::cli
