#include "policy/command_line.h"

#include <optional>

namespace paddock::policy {
namespace {

// A program of the same name elsewhere is not taken on trust.
bool is_system_shell(std::string_view program) {
  for (const std::string_view folder : {"/bin/", "/usr/bin/"}) {
    if (!program.starts_with(folder)) continue;
    program.remove_prefix(folder.size());
    break;
  }
  return contains(Strings{"sh", "bash", "dash", "ash", "ksh", "zsh"}, program);
}

struct ShellOptions {
  std::string letters;
  size_t first_operand = 1;
};

std::optional<ShellOptions> shell_options(const Strings& arguments) {
  if (arguments.empty() || !is_system_shell(arguments[0])) return std::nullopt;
  ShellOptions options;
  size_t& at = options.first_operand;
  while (at < arguments.size() && arguments[at].find_first_of("-+") == 0) {
    const std::string& option = arguments[at++];
    if (option == "-" || option == "--") break;
    if (option.starts_with("--")) {
      if (option == "--rcfile" || option == "--init-file") ++at;
      continue;
    }
    options.letters += option;
    if (option.find_first_of("oO") != std::string::npos) ++at;  // as in -o pipefail
  }
  return options;
}

// The words of the script in `bash -c SCRIPT`, if that is one command with nothing to expand.
Strings plain_script(const Strings& arguments) {
  const auto options = shell_options(arguments);
  if (!options || !contains(options->letters, "c") || options->first_operand >= arguments.size())
    return {};
  const std::string_view script = trim(arguments[options->first_operand]);
  if (!is_word(script, " -+_./")) return {};
  Strings words = split(script, " ");
  if (words.front() == "exec") words.erase(words.begin());
  return words;
}

bool is_bare_shell(const Strings& arguments) {
  const auto options = shell_options(arguments);
  if (!options || contains(options->letters, "c")) return false;
  return options->first_operand >= arguments.size() || contains(options->letters, "s");
}

}  // namespace

// E2B's SDK can start a shell only as the script of another.
bool reads_commands(const Strings& arguments) {
  return is_bare_shell(arguments) || is_bare_shell(plain_script(arguments));
}

std::string command_line(const Strings& arguments) {
  Strings words;
  words.reserve(arguments.size());
  size_t at = 0;
  const auto options = shell_options(arguments);
  if (options && contains(options->letters, "c") && options->first_operand < arguments.size()) {
    at = options->first_operand;
    words.push_back(arguments[at++]);
  }
  for (; at < arguments.size(); ++at) {
    const std::string& word = arguments[at];
    words.push_back(!word.empty() && is_word(word, "-_./:=@%+,") ? word : shell_quote(word));
  }
  return join(words, " ");
}

}  // namespace paddock::policy
