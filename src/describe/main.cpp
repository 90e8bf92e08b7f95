// A program of the build: it writes the commands into the template of a completion or the man page.

#include "base/files.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "describe/formats.h"

namespace paddock::describe {
namespace {

constexpr std::string_view marker = "%COMMANDS%\n";

// Nothing is parsed here, so a target only tells what kind of value a parameter has.
constexpr bool* no_value = nullptr;
constexpr std::string* one_value = nullptr;

// The launcher runs as root, and reads its two flags without the CLI's parser.
cli::Command launcher_command() {
  using cli::Parameter;
  return {.name = "launcher",
          .summary = "Start jails, as root, for the service's daemon",
          .detail = "paddock-launcher.service runs this.",
          .parameters = {Parameter{"--listen", one_value, "The socket to create"}
                             .takes("SOCKET")
                             .offers(cli::Offer::Files)
                             .required(),
                         Parameter{"--user", one_value, "The daemon's user"}
                             .offers(cli::Offer::Users)
                             .required()}};
}

cli::Command whole_interface() {
  cli::Command root{.parameters = {{"--version", no_value, "Print the version"}}};
  for (const cli::CommandGroup& group : cli::command_groups(nullptr)) {
    for (const auto& define : group.commands) root.subcommands.push_back(define());
  }
  root.subcommands.push_back(launcher_command());
  return root;
}

Status fill_in(const Strings& arguments) {
  const std::map<std::string, std::string (*)(const Outline&)> formats{
      {"bash", for_bash}, {"zsh", for_zsh}, {"fish", for_fish}, {"man", for_man}};
  if (arguments.size() != 3 || !formats.contains(arguments[0]))
    return fail("usage: paddock_describe bash|zsh|fish|man TEMPLATE OUTPUT");
  ASSIGN(std::string text, read_file(arguments[1], mib));
  const size_t at = text.find(marker);
  if (at == std::string::npos) return fail("no line of {} ends in {}", arguments[1], trim(marker));
  // The whole line goes, so a template can have the marker in a comment.
  const size_t line = text.rfind('\n', at) + 1;
  const cli::Command root = whole_interface();
  text.replace(line, at + marker.size() - line, formats.at(arguments[0])(outline_of(root)));
  return replace_file(arguments[2], text, 0644);
}

}  // namespace
}  // namespace paddock::describe

int main(int argc, char** argv) {
  const paddock::Status filled = paddock::describe::fill_in({argv + 1, argv + argc});
  if (!filled) paddock::cli::say(filled.error().message);
  return filled ? 0 : 1;
}
