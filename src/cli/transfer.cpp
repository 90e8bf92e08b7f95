#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/download.h"
#include "cli/latest.h"
#include "cli/output.h"
#include "cli/profiles.h"

namespace paddock::cli {
namespace {

// An archive's label lies within this.
constexpr size_t start_bytes = 3 * mib;

bool is_url(const std::string& place) {
  return place.starts_with("s3://");
}

class RestOfFile final : public http::Body {
 public:
  explicit RestOfFile(Fd file) : file_(std::move(file)) {}

  Task<Result<std::string_view>> read() override {
    CO_ASSIGN(const size_t size, read_some(file_.get(), buffer_.data(), buffer_.size()));
    co_return std::string_view(buffer_.data(), size);
  }

 private:
  Fd file_;
  std::string buffer_ = std::string(mib, '\0');
};

Result<std::string> read_start(int file) {
  std::string start(start_bytes, '\0');
  size_t filled = 0;
  for (size_t size = 1; size > 0 && filled < start.size(); filled += size) {
    ASSIGN(size, read_some(file, &start[filled], start.size() - filled));
  }
  start.resize(filled);
  return start;
}

struct ImportOptions {
  std::string from;
  std::string name;
  ProfileOptions profile;
};

// As for a new sandbox that is to run the archive's command here.
Result<contract::NewSandbox> import_request(const Client& client, const ImportOptions& options,
                                            const contract::Label& label) {
  ASSIGN(const std::string project, find_project(""));
  contract::NewSandbox request{.project = project,
                               .name = options.name.empty() ? label.name : options.name};
  const std::optional<StateFolder>& state = client.state();
  if (!state) {
    if (options.profile.named.size() > 1)
      return fail("a service runs one granted profile as it is, so it takes one -p");
    request.profile_name = options.profile.named.empty() ? "" : options.profile.named[0];
    return request;
  }
  const Strings& command = label.command;
  const std::string program = command.empty() ? label.forgotten_program : command.front();
  ASSIGN(const Assembled profile, assemble_profile(options.profile, program, project, *state));
  TRY(gather_secrets(profile.layers, false));
  request.home = home_folder();
  request.broad = true;  // nothing is read from the folder, so any will do
  request.profile = profile.layers;
  request.profile_files = profile.files;
  return request;
}

struct ExportOptions {
  std::string name;
  Strings to;  // one
};

Outcome export_sandbox(Client& client, const ExportOptions& options) {
  const std::string& place = options.to.front();
  if (is_url(place)) {
    const contract::Export request{place};
    CO_TRY(co_await client.call(routes::export_sandbox(options.name, request)));
    co_return 0;
  }
  if (place == "-" && isatty(STDOUT_FILENO) != 0)
    co_return fail("an archive is not for a terminal; name a file");
  CO_ASSIGN(const http::Response response,
            co_await client.send(routes::export_sandbox(options.name)));
  if (place == "-") {
    CO_TRY(co_await pour(*response.body, STDOUT_FILENO));
  } else {
    CO_TRY(co_await save(*response.body, place, 0600));
  }
  co_return 0;
}

Outcome import_sandbox(Client& client, const ImportOptions& options) {
  Fd file;
  std::string start;
  contract::Origin origin;
  if (is_url(options.from)) {
    origin.from = options.from;
  } else {
    CO_ASSIGN(file,
              options.from == "-" ? duplicate(STDIN_FILENO) : open_file(options.from, O_RDONLY));
    CO_ASSIGN(start, read_start(file.get()));
  }
  CO_ASSIGN(const auto label,
            co_await client.call(routes::preview_import(origin).uploading(start)));
  CO_ASSIGN(const auto wanted, import_request(client, options, label));

  const contract::Invocation invocation =
      routes::import_sandbox(contract::Import{wanted, origin}).uploading(start);
  http::Request request = request_for(invocation);
  if (file)
    request.body =
        http::resumed_body(invocation.body, std::make_unique<RestOfFile>(std::move(file)));
  CO_ASSIGN(http::Response response, co_await client.perform(std::move(request)));
  CO_TRY(co_await Client::checked(std::move(response)));
  const std::string& name = wanted.name;
  print(name + "\n");
  Strings words = label.command;
  for (std::string& word : words) word = shell_quote(word);
  if (!words.empty())
    say(fmt::format("`paddock resume {}` runs its last command again: {}", name,
                    shorten(join(words, " "), 400)));
  co_return 0;
}

}  // namespace

Command export_command() {
  const auto options = std::make_shared<ExportOptions>();
  return {
      .name = "export",
      .summary = "Write a whole sandbox to a file or to S3",
      .usage = "export [NAME] FILE",
      .parameters = {sandbox_argument(&options->name),
                     Parameter{"to", &options->to, "FILE or s3://BUCKET/KEY"}.offers(Offer::Files)},
      .action = with_sandbox(export_sandbox, options, &options->name,
                             {.operands = &options->to,
                              .is_operand = is_any_operand,
                              .required = "FILE",
                              .takes_one = true})};
}

Command import_command() {
  const auto options = std::make_shared<ImportOptions>();
  return {.name = "import",
          .summary = "Make a sandbox from an export",
          .parameters = {Parameter{"from", &options->from, "FILE or s3://BUCKET/KEY"}
                             .offers(Offer::Files)
                             .required(),
                         Parameter{"-n,--name", &options->name, "Name it (default: as it was)"},
                         profile_flag(&options->profile.named)},
          .action = with_daemon(import_sandbox, options)};
}

}  // namespace paddock::cli
