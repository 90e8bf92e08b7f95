#include "plan/generated_files.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "base/files.h"
#include "plan/agent_files.h"
#include "plan/agent_home.h"
#include "plan/secrets.h"

namespace paddock::plan {
namespace {

constexpr const char* authorities_blank = "@AUTHORITIES@";

// As a JSON list of their base64.
std::string certificates_in(const std::string& file) {
  const auto text = read_file(file, 4 * mib);
  Strings found;
  bool is_inside = false;
  for (const std::string& line : split(text ? *text : "", "\r\n")) {
    if (line.starts_with("-----")) {
      is_inside = line == "-----BEGIN CERTIFICATE-----";
      if (is_inside) found.emplace_back();
    } else if (is_inside) {
      found.back() += line;
    }
  }
  return to_text(to_json(found));
}

// What a stored profile cannot know, or a later layer may change. A JSON string is a TOML string
// too.
StringMap blanks_of(const policy::Profile& profile, const jail::Command& command,
                    const jail::Layout& layout) {
  StringMap blanks = service_blanks(profile);
  blanks["@FOLDER@"] = to_quoted(command.folder);
  // Few programs expand a "~" in their settings.
  std::string open_quote = to_quoted(layout.home + "/");
  open_quote.pop_back();
  blanks["\"~/"] = open_quote;
  for (const auto& [name, blank] : profile.generation.blanks)
    blanks[fmt::format("@{}@", name)] = to_quoted(blank.value_in(command.environment));
  return blanks;
}

// In one pass, so that a value which looks like a blank stays as it is.
std::string fill_blanks(std::string_view text, const StringMap& blanks) {
  std::string filled;
  while (!text.empty()) {
    const auto blank = std::ranges::find_if(
        blanks, [&](const auto& entry) { return text.starts_with(entry.first); });
    const size_t taken = blank != blanks.end()
                             ? blank->first.size()
                             : std::min(text.find_first_of("@\"", 1), text.size());
    filled += blank != blanks.end() ? std::string_view(blank->second) : text.substr(0, taken);
    text.remove_prefix(taken);
  }
  return filled;
}

// Whatever is in the way stays. Without the file a tool only asks its first-run questions, so a
// failure does not stop the start.
void seed_home(const std::string& home, const std::string& path, std::string_view text) {
  const auto folder = make_folder_above(home, path);
  if (!folder) return;
  const std::string name = name_of(path);
  const auto file = open_without_links(folder->get(), name, O_WRONLY | O_CREAT | O_EXCL, 0600);
  if (file && !write_all(file->get(), text)) unlinkat(folder->get(), name.c_str(), 0);
}

}  // namespace

Status add_generated_files(const Sandbox& sandbox, const egress::Vault& vault,
                           jail::Command& command, jail::Layout& layout) {
  const bool has_services = !sandbox.profile.integrations.permitted().empty();
  StringMap blanks = blanks_of(sandbox.profile, command, layout);
  blanks["@PROJECT@"] = to_quoted(sandbox.is_copy() ? sandbox.copy_target() : sandbox.project);
  bool has_programs = false;
  for (const auto& [path, file] : sandbox.profile.generation.files) {
    if (!file.text || (file.when == "services" && !has_services) ||
        (file.when == "no-ssh" && command.environment.contains("SSH_AUTH_SOCK")) ||
        (file.when == "unprivileged" && sandbox.is_build() && sandbox.build()->as_root)) {
      continue;
    }
    const std::string form = *file.text + (has_services ? file.with_services : "");
    if (contains(form, authorities_blank))
      blanks[authorities_blank] = certificates_in(layout.certificate_source);
    const std::string text = fill_blanks(form, blanks);
    TRY(check_no_secret(vault, path, text));
    const bool is_in_home = path.starts_with("~/");
    if (is_in_home) {
      seed_home(layout.home_source, path.substr(2), text);
    } else {
      layout.files[path] += text;  // /etc/gitconfig has the caller's settings by now
    }
    if (!file.named_by.empty())
      command.environment.emplace(file.named_by, is_in_home ? layout.home + path.substr(1) : path);
    has_programs = has_programs || is_within(path, jail::programs_folder);
  }
  if (has_programs) command.environment["PATH"] += fmt::format(":{}", jail::programs_folder);
  return done;
}

}  // namespace paddock::plan
