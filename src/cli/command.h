#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/async.h"
#include "base/text.h"

// A command's definition, as plain data. The parser, --help, the completions and the man page are
// all made from it.

namespace paddock::cli {

class Client;

// What a shell offers as a value. Choices are those of the value's name, as in "day|model".
enum class Offer : std::uint8_t {
  Nothing,
  Sandboxes,
  Profiles,
  Files,
  TomlFiles,
  Folders,
  Users,
  Choices
};

// A flag, if its names start with a dash, as in "-f,--force". Otherwise an argument.
struct Parameter {
  // A bool takes no value. An optional keeps an empty value apart from none. A list takes one value
  // for each use of a flag, or all the remaining arguments.
  using Target =
      std::variant<bool*, int*, std::int64_t*, std::string*, std::optional<std::string>*, Strings*>;

  std::string_view names;
  Target target;
  std::string_view help;
  std::string_view value_name;
  Offer offer = Offer::Nothing;
  std::string_view excluded;  // long flags that come before this one, with spaces between
  std::string_view detail;    // what the man page says after `help`
  bool is_required = false;
  bool is_counted_from_one = false;
  bool is_hidden = false;
  bool refuses_empty = false;  // so that an unset shell variable does not pick the default

  bool is_flag() const { return names.starts_with('-'); }
  bool has_value() const { return !std::holds_alternative<bool*>(target); }
  bool is_list() const { return std::holds_alternative<Strings*>(target); }

  Parameter takes(std::string_view name) const { return with(&Parameter::value_name, name); }
  Parameter offers(Offer what) const { return with(&Parameter::offer, what); }
  Parameter excludes(std::string_view flags) const { return with(&Parameter::excluded, flags); }
  Parameter detailed(std::string_view text) const { return with(&Parameter::detail, text); }
  Parameter required() const { return with(&Parameter::is_required, true); }
  Parameter counted_from_one() const { return with(&Parameter::is_counted_from_one, true); }
  Parameter not_empty() const { return with(&Parameter::refuses_empty, true); }
  Parameter hidden() const { return with(&Parameter::is_hidden, true); }

 private:
  template <class T>
  Parameter with(T Parameter::* field, T value) const {
    Parameter changed = *this;
    changed.*field = value;
    return changed;
  }
};

// Those that several commands have.
Parameter sandbox_argument(std::string* name);
Parameter sandboxes_argument(Strings* names);
Parameter optional_sandboxes_argument(Strings* names);
Parameter optional_sandbox_argument(std::string* name, std::string_view help);
Parameter json_flag(bool* json, std::string_view help = "Print one JSON object a line");
Parameter profile_flag(Strings* profiles, std::string_view help = "Add a profile");
Parameter allow_flag(Strings* rules);
Parameter overwrite_flag(bool* force);
Parameter dry_run_flag(bool* dry_run);

// Both give the exit code. An error becomes a message and exit code 125.
using Action = std::function<Result<int>()>;
using Outcome = Task<Result<int>>;

// It has either an action or subcommands. The action owns what the parameters point to.
struct Command {
  std::string_view name;
  std::string_view summary;
  std::string_view usage;   // what --help says after the summary
  std::string_view detail;  // what the man page says after it
  std::vector<Parameter> parameters;
  Strings* after_dashes = nullptr;  // takes all that follows "--", whatever it looks like
  Action action;
  std::vector<Command> subcommands;
  std::string_view group;  // its heading in --help
};

// Says the error, if it is one.
int exit_code_for(const Result<int>& outcome);

// The action of a command that calls the daemon. It ends the process when the work is done.
Action with_daemon(std::function<Outcome(Client&)> work);

template <class Options>
Action with_daemon(Outcome (*work)(Client&, const Options&), std::shared_ptr<Options> options) {
  return with_daemon([work, options](Client& client) { return work(client, *options); });
}

}  // namespace paddock::cli
