#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "base/text.h"
#include "base/units.h"

namespace paddock::policy {

// One table of a TOML file that a person wrote. Each reader leaves its output alone when the key
// is absent, and notes a problem when the value is wrong. Keys that nobody asked for are problems
// too, reported with the nearest key that was asked for.
class TomlTable {
 public:
  using Accept = std::function<Status(const std::string&)>;
  using Read = std::function<void(TomlTable&)>;

  // Parses the text and passes its root to `read`. The error lists every problem as
  // "NAME:LINE: ...", one a line.
  static Status read_document(const std::string& name, std::string_view text, const Read& read);

  Strings keys() const;
  bool has(std::string_view key) const;
  bool is_number(std::string_view key) const;
  bool is_table(std::string_view key) const;
  void problem(std::string_view key, std::string_view message);
  // The same, for a key that no reader will ask for.
  void reject(std::string_view key, std::string_view message);
  // "NAME:LINE" of the key, or of the table if the key is absent.
  std::string place(std::string_view key) const;
  // The table as a document of its own, without that key.
  std::string text_without(std::string_view key) const;

  void table(std::string_view key, const Read& read);
  // The same, but nothing in it counts as asked for or as a problem.
  void peek(std::string_view key, const Read& read) const;
  // How many have been noted in the whole document.
  size_t problems() const;
  void tables(std::string_view key, const Read& read);
  void string(std::string_view key, const Accept& accept);
  void string(std::string_view key, std::string& out);
  void choice(std::string_view key, const Strings& choices, std::string& out);
  void list(std::string_view key, const Accept& accept);
  void one_or_list(std::string_view key, const Accept& accept);
  // The same, for a key that is a host or a rule, and so needs quotes.
  void entry(std::string_view key, const Accept& accept);
  // Any value, as JSON.
  void json(std::string_view key, const std::function<Status(const Json&)>& accept);
  void ports(std::string_view key, std::set<std::uint16_t>& out);
  void flag(std::string_view key, bool& out);
  void count(std::string_view key, std::optional<std::int64_t>& out);
  void amount(std::string_view key, std::optional<double>& out, bool may_be_zero = false);
  void size(std::string_view key, std::optional<std::int64_t>& out);
  void duration(std::string_view key, std::optional<Duration>& out);

  struct State;
  explicit TomlTable(State& state) : state_(state) {}

 private:
  State& state_;
};

}  // namespace paddock::policy
