#include "cli/render.h"

#include <algorithm>
#include <array>

namespace paddock::cli {
namespace {

constexpr size_t max_shown_output = 200;

std::string command_line(const Strings& arguments) {
  Strings words;
  for (const std::string& argument : arguments) words.push_back(shell_quote(argument));
  return join(words, " ");
}

Strings budget_row(const std::string& label, const Json& holder, std::string_view spent_key,
                   std::string_view limit_key) {
  const auto shown = [&](double amount) {
    return spent_key == "cost_usd" ? render_dollars(amount) : fmt::format("{:.0f}", amount);
  };
  const double spent = real_of(holder, spent_key);
  if (!member(holder, limit_key).is_number()) return {label, shown(spent), "none", "-"};
  const double limit = real_of(holder, limit_key);
  return {label, shown(spent), shown(limit), shown(std::max(limit - spent, 0.0))};
}

std::string subject_of(const Json& row) {
  if (flag_of(row, "removed")) return printable(text_of(row, "id")) + " (removed)";
  const std::string name = text_of(row, "name");
  return name.empty() ? "-" : printable(shorten(name, 60));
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
    text += row.back() + "\n";
  }
  return text;
}

std::string render_sandboxes(const JsonArray& sandboxes) {
  std::vector<Strings> rows{{"NAME", "STATE", "TURNS", "STARTED", "PROJECT", "COMMAND"}};
  for (const Json& sandbox : sandboxes) {
    const std::int64_t code = number_of(sandbox, "exit_code", -1);
    const std::string started = text_of(sandbox, "started_at");
    rows.push_back({text_of(sandbox, "name"),
                    (text_of(sandbox, "frozen").empty() ? text_of(sandbox, "state") : "frozen") +
                        (code < 0 ? "" : fmt::format(" ({})", code)),
                    std::to_string(number_of(sandbox, "turns")),
                    started.empty() ? "-" : started.substr(0, 16) + "Z",
                    printable(text_of(sandbox, "project")),
                    printable(shorten(command_line(strings_of(sandbox, "command")), 40))});
  }
  return table(rows);
}

std::string render_event(const Json& event) {
  std::string line = fmt::format("{}  {:16}", text_of(event, "time"), text_of(event, "kind"));
  if (const JsonObject* fields = event.if_object()) {
    for (const auto& field : *fields) {
      const std::string key(field.key());
      if (contains(Strings{"id", "time", "kind", "hash"}, key)) continue;
      const std::string text = text_of(event, key);
      if (key == "text" && text.size() > max_shown_output && text_of(event, "kind") == "output") {
        line += fmt::format(" text={}", to_quoted(shorten(text, max_shown_output)));
        continue;
      }
      if (const double* number = field.value().if_double()) {
        line += fmt::format(" {}={}", key, *number);
        continue;
      }
      line += fmt::format(" {}={}", key, is_word(text, "-_./:*@") ? text : to_text(field.value()));
    }
  }
  return printable(trim(line)) + "\n";
}

std::string render_match(const Json& match) {
  return printable(fmt::format("{}  turn {}  {}", text_of(match, "sandbox"),
                               number_of(match, "turn"), text_of(match, "snippet"))) +
         "\n";
}

std::string render_budget(const Json& budget) {
  const Json& today = member(budget, "today");
  std::string text =
      table({{printable(text_of(budget, "name")), "SPENT", "LIMIT", "LEFT"},
             budget_row("turns", budget, "turns", "max_turns"),
             budget_row("tokens", budget, "tokens", "max_total_tokens"),
             budget_row("cost", budget, "cost_usd", "max_cost_usd"),
             budget_row("all your tokens today", today, "tokens", "max_daily_tokens"),
             budget_row("all your cost today", today, "cost_usd", "max_daily_cost_usd")});
  if (const std::int64_t calls = number_of(budget, "calls_under_way"); calls > 0) {
    text += fmt::format("{} under way, and not counted yet\n", counted(calls, "call"));
  }
  return text;
}

std::string render_usage(const JsonArray& rows, const std::string& by) {
  constexpr std::array counts{"turns", "input_tokens", "cache_read_tokens", "cache_write_tokens",
                              "output_tokens"};
  std::vector<Strings> lines{
      {upper(by), "TURNS", "INPUT", "CACHE READ", "CACHE WRITE", "OUTPUT", "COST"}};
  const auto add_line = [&](const Json& row) {
    Strings& line = lines.emplace_back(Strings{subject_of(row)});
    for (const char* key : counts) line.push_back(std::to_string(number_of(row, key)));
    line.push_back(fmt::format("{}{}{}", render_dollars(real_of(row, "cost_usd")),
                               flag_of(row, "estimated") ? " ~" : "",
                               flag_of(row, "priced") ? "" : " *"));
  };
  Json total = JsonObject{{"name", "total"}, {"priced", true}};
  JsonObject& sums = total.get_object();
  for (const Json& row : rows) {
    add_line(row);
    for (const char* key : counts) sums[key] = number_of(total, key) + number_of(row, key);
    sums["cost_usd"] = real_of(total, "cost_usd") + real_of(row, "cost_usd");
    if (flag_of(row, "estimated")) sums["estimated"] = true;
    if (!flag_of(row, "priced")) sums["priced"] = false;
  }
  if (rows.size() > 1) add_line(total);
  std::string text = table(lines);
  if (flag_of(total, "estimated")) text += "~ includes estimates, where no usage was reported\n";
  if (!flag_of(total, "priced"))
    text += "* includes a model with no price, charged at the fallback price\n";
  return text;
}

double real_of(const Json& object, std::string_view key) {
  const Json& value = member(object, key);
  return value.is_number() ? value.to_number<double>() : 0;
}

std::string render_dollars(double dollars) {
  if (dollars > 0 && dollars < 0.0001) return fmt::format("${:.6f}", dollars);
  return fmt::format("${:.{}f}", dollars, dollars > 0 && dollars < 1 ? 4 : 2);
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
