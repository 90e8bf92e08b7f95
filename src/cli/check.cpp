#include <unistd.h>

#include "base/fd.h"
#include "base/files.h"
#include "base/state_folder.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "config/daemon_config.h"
#include "profiles/loader.h"
#include "profiles/providers.h"
#include "profiles/skills.h"

namespace paddock::cli {
namespace {

Status check_file(const std::string& file) {
  if (exists(file)) {
    ASSIGN(std::string text, read_file(file, profiles::max_profile_bytes));
    if (const policy::Layer layer{file, std::move(text)}; config::is_daemon_config(layer)) {
      TRY(config::parse_daemon_config(layer));
      return done;
    }
  }
  profiles::Loader loader(home_folder());
  TRY(loader.add(file));
  ASSIGN(const policy::Profile profile,
         profiles::combine_with_providers(loader.layers(), profiles::Caller::here("")));
  TRY(profiles::find_skills(profile.skills));
  return done;
}

int check_files(const Strings& files) {
  int code = 0;
  for (const std::string& file : files) {
    const Status checked = check_file(file);
    if (checked) {
      print(fmt::format("{}: ok\n", printable(file)));
    } else {
      ignore(write_all(STDERR_FILENO, printable(checked.error().message, "\n") + "\n"));
      code = 1;
    }
  }
  return code;
}

}  // namespace

Command check_command() {
  const auto files = std::make_shared<Strings>();
  return {.name = "check",
          .summary = "Check a profile or a daemon configuration",
          .detail = "Each problem is reported with its file and line.",
          .parameters =
              {Parameter{"files", files.get(), "The files"}.offers(Offer::TomlFiles).required()},
          .action = [files] { return check_files(*files); }};
}

}  // namespace paddock::cli
