#include "policy/toml_reader.h"

#include <toml++/toml.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <sstream>

#include "base/encoding.h"

namespace paddock::policy {
namespace {

constexpr size_t max_problems = 20;

struct Document {
  struct Stray {
    size_t line;
    std::string key;
    std::string table;
    Strings known;
  };

  std::string name;
  std::multimap<size_t, std::string> problems;
  std::vector<Stray> strays;
  StringMap homes;  // a key that was asked for -> its table

  void add(size_t line, std::string_view message) {
    if (problems.size() < max_problems) problems.emplace(line, printable(shorten(message, 400)));
  }
};

std::string_view line_at(std::string_view text, size_t number) {
  while (number-- > 1 && contains(text, "\n")) text.remove_prefix(text.find('\n') + 1);
  return text.substr(0, text.find('\n'));
}

std::string_view likely_fix(std::string_view description, std::string_view line) {
  const std::string said = lower(description);
  if (contains(said, "utf-8")) return "save the file as UTF-8";
  if (contains(line, "“") || contains(line, "”") || contains(line, "‘") || contains(line, "’")) {
    return "use straight quotes";
  }
  if (contains(line, "\u00a0")) return "replace the non-breaking space with a plain one";
  if (contains(said, "redefine")) return "write each key and each [table] once";
  if (contains(said, "escape")) return "put text that has backslashes in 'single quotes'";
  if (contains(said, "parsing array")) return "put commas between items, and ] after the last";
  if (contains(said, "parsing string")) return "close the quotes on the same line";
  if (contains(said, "table header")) return "write a table's name like [network]";
  if (contains(line, "=")) return R"(put text in quotes, as in key = "text" or key = ["a", "b"])";
  return "write key = value, and start a comment with #";
}

std::string describe(const Document& document, const Document::Stray& stray) {
  const std::string what = fmt::format("unknown key \"{}\"{}", stray.key,
                                       stray.table.empty() ? "" : " in [" + stray.table + "]");
  const auto guess = nearest(stray.key, stray.known);
  const std::string question = guess ? fmt::format("did you mean \"{}\"?", *guess) : "";
  if (const auto home = document.homes.find(stray.key); home != document.homes.end()) {
    return fmt::format("{}; {}{}", what, guess ? question + " If not, " : "",
                       home->second.empty() ? "move it above the first [table]"
                                            : "it belongs in [" + home->second + "]");
  }
  if (guess) return fmt::format("{}; {}", what, question);
  return fmt::format("{}; the keys here are {}", what, join(stray.known, ", "));
}

}  // namespace

struct TomlTable::State {
  Document& document;
  const toml::table& table;
  std::string path;
  Strings asked;

  std::string full(std::string_view key) const {
    return path.empty() ? std::string(key) : fmt::format("{}.{}", path, key);
  }

  size_t line_of(std::string_view key) const {
    const toml::node* node = table.get(key);
    return std::max<size_t>(1, (node != nullptr ? *node : table).source().begin.line);
  }

  const toml::node* ask(std::string_view key) {
    asked.emplace_back(key);
    document.homes.emplace(key, path);
    return table.get(key);
  }

  void check(std::string_view key, const toml::node& node, const Accept& accept) {
    const Status status = node.is_string() ? accept(node.as_string()->get())
                                           : fail(Fault::Invalid, "write the value in quotes");
    if (!status) document.add(node.source().begin.line, status.error().within(full(key)).message);
  }

  static void visit(Document& document, const toml::table& table, std::string path,
                    const Read& read) {
    State state{document, table, std::move(path)};
    TomlTable reader(state);
    read(reader);
    std::sort(state.asked.begin(), state.asked.end());
    for (const auto& [key, value] : table) {
      if (document.strays.size() < max_problems &&
          !std::binary_search(state.asked.begin(), state.asked.end(), key.str())) {
        document.strays.push_back(
            {key.source().begin.line, std::string(key.str()), state.path, state.asked});
      }
    }
  }
};

Status TomlTable::read_document(const std::string& name, std::string_view text, const Read& read) {
  Document document{name};
  const auto plain = as_plain_text(text);
  if (!plain) return plain.error().within(printable(name) + ":1");
  try {
    State::visit(document, toml::parse(*plain), "", read);
  } catch (const toml::parse_error& error) {
    const size_t line = std::max<size_t>(1, error.source().begin.line);
    document.add(line, fmt::format("{}; {}", error.description(),
                                   likely_fix(error.description(), line_at(*plain, line))));
  }
  for (const auto& stray : document.strays) document.add(stray.line, describe(document, stray));
  Strings lines;
  for (const auto& [line, message] : document.problems) {
    lines.push_back(fmt::format("{}:{}: {}", printable(name), line, message));
  }
  if (!lines.empty()) return Error{join(lines, "\n"), Fault::Invalid};
  return done;
}

Strings TomlTable::keys() const {
  Strings names;
  for (const auto& [key, value] : state_.table) names.emplace_back(key.str());
  return names;
}

bool TomlTable::has(std::string_view key) const {
  return state_.table.contains(key);
}

bool TomlTable::is_number(std::string_view key) const {
  return state_.table[key].is_number();
}

void TomlTable::reject(std::string_view key, std::string_view message) {
  state_.ask(key);
  problem(key, message);
}

void TomlTable::problem(std::string_view key, std::string_view message) {
  state_.document.add(state_.line_of(key), fmt::format("{}: {}", state_.full(key), message));
}

std::string TomlTable::place(std::string_view key) const {
  return fmt::format("{}:{}", printable(state_.document.name), state_.line_of(key));
}

std::string TomlTable::text_without(std::string_view key) const {
  toml::table rest = state_.table;
  rest.erase(key);
  rest.is_inline(false);
  std::ostringstream text;
  text << toml::toml_formatter(rest, toml::format_flags::none) << '\n';
  return text.str();
}

void TomlTable::table(std::string_view key, const Read& read) {
  const toml::node* node = state_.ask(key);
  if (node != nullptr && !node->is_table()) {
    problem(key, fmt::format("must be a table; write [{}] on a line of its own", state_.full(key)));
    return;
  }
  // An absent table is read too, so that a key put in the wrong place can be pointed to it.
  const toml::table empty;
  State::visit(state_.document, node != nullptr ? *node->as_table() : empty, state_.full(key),
               read);
}

void TomlTable::tables(std::string_view key, const Read& read) {
  const toml::node* node = state_.ask(key);
  if (node == nullptr || (node->is_array() && node->as_array()->empty())) return;
  if (!node->is_array_of_tables()) {
    problem(key, fmt::format("start each entry with [[{}]]", state_.full(key)));
    return;
  }
  for (const toml::node& entry : *node->as_array()) {
    State::visit(state_.document, *entry.as_table(), state_.full(key), read);
  }
}

void TomlTable::string(std::string_view key, const Accept& accept) {
  if (const toml::node* node = state_.ask(key)) state_.check(key, *node, accept);
}

void TomlTable::string(std::string_view key, std::string& out) {
  string(key, [&](const std::string& text) -> Status {
    out = text;
    return done;
  });
}

void TomlTable::choice(std::string_view key, const Strings& choices, std::string& out) {
  string(key, [&](const std::string& text) -> Status {
    out = lower(trim(text));
    if (contains(choices, out)) return done;
    return fail(R"(write "{}", not "{}")", join(choices, R"(" or ")"), text);
  });
}

void TomlTable::list(std::string_view key, const Accept& accept) {
  const toml::node* node = state_.ask(key);
  if (node == nullptr) return;
  if (!node->is_array()) {
    problem(key, fmt::format(R"(must be a list; write {} = ["{}"])", key, node->value_or("...")));
    return;
  }
  for (const toml::node& item : *node->as_array()) state_.check(key, item, accept);
}

void TomlTable::one_or_list(std::string_view key, const Accept& accept) {
  if (state_.table[key].is_array()) {
    list(key, accept);
  } else {
    string(key, accept);
  }
}

void TomlTable::entry(std::string_view key, const Accept& accept) {
  if (state_.table[key].is_table()) {
    reject(key, R"(put a key that has dots in quotes, as in "example.com" = ...)");
  } else {
    one_or_list(key, accept);
  }
}

void TomlTable::ports(std::string_view key, std::set<std::uint16_t>& out) {
  const toml::node* node = state_.ask(key);
  if (node == nullptr) return;
  bool valid = node->is_array();
  for (size_t i = 0; valid && i < node->as_array()->size(); ++i) {
    const toml::node& item = *node->as_array()->get(i);
    const std::int64_t port = item.is_string() ? parse_number(item.as_string()->get()).value_or(0)
                                               : item.value_or(std::int64_t{0});
    valid = port >= 1 && port <= 65535;
    if (valid) out.insert(static_cast<std::uint16_t>(port));
  }
  if (!valid) problem(key, "write a list of ports from 1 to 65535, like [5432]");
}

void TomlTable::peek(std::string_view key, const Read& read) const {
  const toml::table* inner = state_.table[key].as_table();
  Document scratch = state_.document;
  if (inner != nullptr) State::visit(scratch, *inner, state_.full(key), read);
}

size_t TomlTable::problems() const {
  return state_.document.problems.size() + state_.document.strays.size();
}

bool TomlTable::is_table(std::string_view key) const {
  return state_.table[key].is_table();
}

void TomlTable::json(std::string_view key, const std::function<Status(const Json&)>& accept) {
  const toml::node* node = state_.ask(key);
  if (node == nullptr) return;
  std::ostringstream text;
  text << toml::json_formatter(*node);
  const auto value = parse_json(text.str());
  const Status accepted = value ? accept(*value) : value.error();
  if (!accepted) problem(key, accepted.error().message);
}

void TomlTable::flag(std::string_view key, bool& out) {
  const toml::node* node = state_.ask(key);
  if (node == nullptr) return;
  if (!node->is_boolean()) problem(key, "write true or false, without quotes");
  out = node->value_or(false);
}

void TomlTable::count(std::string_view key, std::optional<std::int64_t>& out) {
  const toml::node* node = state_.ask(key);
  if (node == nullptr) return;
  out = node->is_integer() ? node->as_integer()->get() : 0;
  if (*out < 1) problem(key, "write a whole number above zero, without quotes");
}

void TomlTable::amount(std::string_view key, std::optional<double>& out, bool may_be_zero) {
  const toml::node* node = state_.ask(key);
  if (node == nullptr) return;
  out = node->is_number() ? node->value_or(-1.0) : -1.0;
  if (!std::isfinite(*out) || *out < 0 || (*out == 0 && !may_be_zero)) {
    problem(key, may_be_zero ? "write a number, without quotes or a sign"
                             : "write a number above zero, without quotes");
  }
}

void TomlTable::size(std::string_view key, std::optional<std::int64_t>& out) {
  if (is_number(key)) {
    reject(key, R"(needs a unit and quotes, like "4GiB")");
    return;
  }
  string(key, [&](const std::string& text) -> Status {
    ASSIGN(out, parse_size(text));
    return done;
  });
}

void TomlTable::duration(std::string_view key, std::optional<Duration>& out) {
  if (is_number(key)) {
    reject(key, R"(needs a unit and quotes, like "30m")");
    return;
  }
  string(key, [&](const std::string& text) -> Status {
    ASSIGN(out, parse_duration(text));
    return done;
  });
}

}  // namespace paddock::policy
