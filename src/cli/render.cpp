#include "cli/render.h"

#include <algorithm>
#include <cmath>
#include "contract/events/jail.h"

namespace paddock::cli {
namespace {

constexpr size_t max_shown_output = 200;

std::string command_line(const Strings& arguments) {
  Strings words;
  for (const std::string& argument : arguments) words.push_back(shell_quote(argument));
  return join(words, " ");
}

Strings count_row(const std::string& label, std::int64_t spent, std::optional<std::int64_t> limit) {
  if (!limit) return {label, std::to_string(spent), "none", "-"};
  return {label, std::to_string(spent), std::to_string(*limit),
          std::to_string(std::max<std::int64_t>(*limit - spent, 0))};
}

Strings cost_row(const std::string& label, double spent, std::optional<double> limit) {
  if (!limit) return {label, render_dollars(spent), "none", "-"};
  return {label, render_dollars(spent), render_dollars(*limit),
          render_dollars(std::max(*limit - spent, 0.0))};
}

// Rounded to what is stored, so that the difference of two equal sums is zero.
double known_part(double dollars, const std::optional<contract::Unpriced>& unpriced) {
  const double guessed = unpriced ? unpriced->counted_usd : 0;
  return std::max(std::round((dollars - guessed) * 1e9) / 1e9, 0.0);
}

Strings usage_row(const contract::Usage& row) {
  const std::string name = row.name.value_or("");
  std::string subject = name.empty() ? "-" : printable(shorten(name, 60));
  if (row.removed.value_or(false)) subject = printable(row.id) + " (removed)";
  return {subject,
          std::to_string(row.turns),
          std::to_string(row.input_tokens),
          std::to_string(row.cache_read_tokens),
          std::to_string(row.cache_write_tokens),
          std::to_string(row.output_tokens),
          fmt::format("{}{}{}", render_dollars(known_part(row.cost_usd, row.unpriced)),
                      row.estimated ? " ~" : "", row.unpriced ? " *" : "")};
}

}  // namespace

std::string table(const std::vector<Strings>& rows) {
  std::vector<size_t> widths(rows.front().size());
  for (const Strings& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const Strings& row : rows) {
    for (size_t i = 0; i + 1 < row.size(); ++i) text += fmt::format("{:{}}  ", row[i], widths[i]);
    text += row.back();
    text.erase(text.find_last_not_of(' ') + 1);
    text += "\n";
  }
  return text;
}

std::string render_sandboxes(const std::vector<contract::Sandbox>& sandboxes) {
  std::vector<Strings> rows{{"NAME", "STATE", "TURNS", "STARTED", "PROJECT", "COMMAND", "PROMPT"}};
  for (const contract::Sandbox& sandbox : sandboxes) {
    const std::int64_t code = sandbox.exit_code.value_or(-1);
    const std::string started = sandbox.started_at.value_or("");
    rows.push_back(
        {sandbox.caller ? printable(*sandbox.caller) + "/" + sandbox.name : sandbox.name,
         (sandbox.frozen ? "frozen" : sandbox.state) + (code < 0 ? "" : fmt::format(" ({})", code)),
         std::to_string(sandbox.turns), started.empty() ? "-" : started.substr(0, 16) + "Z",
         printable(sandbox.project), printable(shorten(command_line(sandbox.command), 40)),
         printable(shorten(join(split(sandbox.prompt.value_or("-"), " \t\r\n"), " "), 50))});
  }
  return table(rows);
}

std::string render_event(const contract::Event& event) {
  std::string line = fmt::format("{}  {:16}", event.time, event.kind);
  for (const auto& field : event.payload) {
    const std::string key(field.key());
    const Json& value = field.value();
    if (key == "hash" || key == "envelope_hash") continue;
    const std::string text(value.is_string() ? value.get_string() : "");
    if (key == "text" && text.size() > max_shown_output && event.kind == events::output.name) {
      line += fmt::format(" text={}", to_quoted(shorten(text, max_shown_output)));
    } else if (const double* number = value.if_double()) {
      line += fmt::format(" {}={}", key, *number);
    } else {
      line += fmt::format(" {}={}", key, is_word(text, "-_./:*@") ? text : to_text(value));
    }
  }
  return printable(trim(line)) + "\n";
}

std::string render_match(const contract::Match& match) {
  return printable(fmt::format("{}  turn {}  {}", match.sandbox, match.turn, match.snippet)) + "\n";
}

std::string render_budget(const contract::Budget& budget) {
  const contract::Today& today = budget.today;
  std::string text =
      table({{printable(budget.name), "SPENT", "LIMIT", "LEFT"},
             count_row("turns", budget.turns, budget.max_turns),
             count_row("tokens", budget.tokens, budget.max_total_tokens),
             cost_row("cost", budget.cost_usd, budget.max_cost_usd),
             count_row("all your tokens today", today.tokens, today.max_daily_tokens),
             cost_row("all your cost today", today.cost_usd, today.max_daily_cost_usd)});
  if (budget.unpriced)
    text += fmt::format("cost: {}\n", render_cost(budget.cost_usd, budget.unpriced));
  if (today.unpriced)
    text += fmt::format("cost today: {}\n", render_cost(today.cost_usd, today.unpriced));
  if (const std::int64_t calls = budget.calls_under_way; calls > 0) {
    text += fmt::format("{} under way, and not counted yet\n", counted(calls, "call"));
  }
  return text;
}

std::string render_usage(const std::vector<contract::Usage>& rows, const std::string& by) {
  std::vector<Strings> lines{
      {upper(by), "TURNS", "INPUT", "CACHE READ", "CACHE WRITE", "OUTPUT", "COST"}};
  contract::Usage total;
  total.name = "total";
  for (const contract::Usage& row : rows) {
    lines.push_back(usage_row(row));
    total.turns += row.turns;
    total.input_tokens += row.input_tokens;
    total.cache_read_tokens += row.cache_read_tokens;
    total.cache_write_tokens += row.cache_write_tokens;
    total.output_tokens += row.output_tokens;
    total.cost_usd += row.cost_usd;
    total.estimated = total.estimated || row.estimated;
    if (row.unpriced) add_unpriced(total.unpriced, *row.unpriced);
  }
  if (rows.size() > 1) lines.push_back(usage_row(total));
  std::string text = table(lines);
  if (total.estimated) text += "~ includes estimates, where no usage was reported\n";
  if (const auto& unpriced = total.unpriced)
    text +=
        fmt::format("* leaves out calls with {}\n", render_cost(unpriced->counted_usd, unpriced));
  return text;
}

std::string render_dollars(double dollars) {
  if (dollars > 0 && dollars < 0.0001) return fmt::format("${:.6f}", dollars);
  return fmt::format("${:.{}f}", dollars, dollars > 0 && dollars < 1 ? 4 : 2);
}

std::string render_unpriced(const contract::Unpriced& unpriced) {
  constexpr size_t most_shown = 5;
  Strings names = unpriced.models;
  names.resize(std::min(names.size(), most_shown));
  for (std::string& name : names) name = name.empty() ? "a model without a name" : printable(name);
  const size_t left = unpriced.models.size() - names.size();
  return fmt::format("no price for {}{}", join(names, ", "),
                     left > 0 ? fmt::format(" and {} more", left) : "");
}

std::string render_cost(double dollars, const std::optional<contract::Unpriced>& unpriced) {
  if (!unpriced) return render_dollars(dollars);
  const std::string guess = fmt::format("{} (budgets count {})", render_unpriced(*unpriced),
                                        render_dollars(unpriced->counted_usd));
  const double known = known_part(dollars, unpriced);
  return known > 0 ? fmt::format("{}, and {}", render_dollars(known), guess) : guess;
}

void add_unpriced(std::optional<contract::Unpriced>& sum, const contract::Unpriced& more) {
  if (!sum) sum.emplace();
  sum->counted_usd += more.counted_usd;
  for (const std::string& model : more.models) {
    const auto place = std::ranges::lower_bound(sum->models, model);
    if (place == sum->models.end() || *place != model) sum->models.insert(place, model);
  }
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string render_json(const Json& value) {
  // The escapes that printable() adds are JSON too, except \xNN, which becomes \u00NN.
  const std::string shown = printable(to_text(value));
  std::string line;
  for (size_t i = 0; i < shown.size(); ++i) {
    line += shown[i];
    if (shown[i] != '\\') continue;
    ++i;
    if (shown[i] == 'x') {
      line += "u00";
    } else {
      line += shown[i];
    }
  }
  return line + "\n";
}

}  // namespace paddock::cli
