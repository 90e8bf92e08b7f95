// `paddock cp`. What comes out of a jail is only ever written to the one file that the user names.

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/process.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/download.h"

namespace paddock::cli {
namespace {

struct Place {
  std::string sandbox;  // empty: the host
  std::string path;

  static Place parse(const std::string& text) {
    const size_t colon = text.find(':');
    if (colon == std::string::npos || !is_word(text.substr(0, colon), "-_.") || text[0] == '.')
      return {"", text};
    return {text.substr(0, colon), colon + 1 == text.size() ? "." : text.substr(colon + 1)};
  }
  bool names_folder() const { return path.ends_with('/') || path == "." || path.ends_with("/."); }
};

// If a packer writes it, the body ends well only if the packer does.
class FileBody final : public http::Body {
 public:
  FileBody(Fd file, pid_t packer, std::optional<Error>& failure)
      : file_(std::move(file)), packer_(packer), failure_(failure) {}

  Task<Result<std::string_view>> read() override {
    auto count = read_some(file_.get(), buffer_.data(), buffer_.size());
    int status = 0;
    if (count && *count == 0 && packer_ != 0 && (waitpid(packer_, &status, 0) < 0 || status != 0))
      count = fail("cannot read all of the folder");
    if (count) co_return std::string_view(buffer_.data(), *count);
    failure_ = count.error();
    co_return count.error();
  }

 private:
  Fd file_;
  pid_t packer_;
  std::optional<Error>& failure_;
  std::string buffer_ = std::string(256 * kib, '\0');
};

Task<Status> put(Client& client, contract::Invocation invocation, Fd file, pid_t packer) {
  std::optional<Error> failure;
  http::Request request = request_for(std::move(invocation));
  request.body = std::make_unique<FileBody>(std::move(file), packer, failure);
  auto response = co_await client.perform(std::move(request));
  if (failure) co_return *failure;
  if (!response) co_return response.error();
  CO_TRY(co_await Client::checked(std::move(*response)));
  co_return done;
}

Task<Status> copy_in(Client& client, std::string from, Place to) {
  if (from == "-") {
    CO_ASSIGN(Fd input, duplicate(STDIN_FILENO));
    const contract::FileToWrite file{{to.path}};
    co_return co_await put(client, routes::write_file(to.sandbox, file), std::move(input), 0);
  }
  if (is_folder(from)) {
    CO_ASSIGN(const std::string folder, real_path(from));
    CO_ASSIGN(FdPair pipe, make_pipe());
    const Strings pack{"tar", "--create", "--file=-", "--no-unquote", "--directory", folder, "."};
    CO_ASSIGN(const pid_t packer,
              spawn_clean("tar", pack, {}, {-1, pipe.write.get(), STDERR_FILENO}));
    pipe.write.reset();
    const contract::JailPath place{to.path};
    co_return co_await put(client, routes::write_archive(to.sandbox, place), std::move(pipe.read),
                           packer);
  }
  CO_ASSIGN(Fd file, open_file(from, O_RDONLY));
  if (to.names_folder()) to.path = join_path(to.path, name_of(from));
  contract::FileToWrite place{{to.path}};
  if (struct stat info{}; fstat(file.get(), &info) == 0 && S_ISREG(info.st_mode))
    place.mode = fmt::format("{:03o}", info.st_mode & 0777U);
  co_return co_await put(client, routes::write_file(to.sandbox, place), std::move(file), 0);
}

Task<Status> copy_out(Client& client, Place from, std::string to) {
  const bool packs = from.names_folder();
  if (packs && to != "-" && !to.ends_with(".tar"))
    co_return fail("a folder comes out as an archive; name a file that ends in .tar, or -");
  const contract::FileToRead place{{from.path}};
  const auto invocation =
      packs ? routes::read_archive(from.sandbox, place) : routes::read_file(from.sandbox, place);
  auto response = co_await client.send(invocation);
  if (!response && response.error().kind == Fault::IsFolder)
    co_return fail("{}; end its path with / to get an archive", response.error().message);
  if (!response) co_return response.error();
  if (to == "-") co_return co_await pour(*response->body, STDOUT_FILENO);
  if (is_folder(to)) to = join_path(to, name_of(from.path));
  co_return co_await save(*response->body, to, std::nullopt);
}

struct CopyOptions {
  std::string from;
  std::string to;
};

Outcome copy_files(Client& client, const CopyOptions& options) {
  const Place from = Place::parse(options.from);
  const Place to = Place::parse(options.to);
  if (from.sandbox.empty() == to.sandbox.empty())
    co_return fail("write one side as NAME:PATH, and the other as a path of this host");
  if (from.sandbox.empty()) {
    CO_TRY(co_await copy_in(client, from.path, to));
  } else {
    CO_TRY(co_await copy_out(client, from, to.path));
  }
  co_return 0;
}

}  // namespace

Command copy_command() {
  const auto options = std::make_shared<CopyOptions>();
  return {
      .name = "cp",
      .summary = "Copy files into or out of a sandbox",
      .detail = "Its jail must be running.",
      .parameters =
          {Parameter{"from", &options->from, "PATH or NAME:PATH"}.offers(Offer::Files).required(),
           Parameter{"to", &options->to, "PATH or NAME:PATH"}.offers(Offer::Files).required()},
      .action = with_daemon(copy_files, options)};
}

}  // namespace paddock::cli
