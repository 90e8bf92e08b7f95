#include "api/tools/jail_files.h"

#include <climits>

#include "api/tools/errand.h"
#include "base/crypto.h"
#include "contract/events/files.h"
#include "plan/plan.h"

namespace paddock::api {
namespace {

constexpr size_t max_complaint_bytes = 2 * kib;
constexpr int exit_missing = 20;
constexpr int exit_wrong_kind = 21;
constexpr int exit_folder = 22;

// Each script gets the path as $1.
constexpr std::string_view prelude = R"(
PATH=/usr/bin:/bin LC_ALL=C; export PATH LC_ALL; unset TAR_OPTIONS
wrong() { echo "$1" >&2; exit 21; }
there() { [ -e "$1" ] || { echo 'there is no such file or folder' >&2; exit 20; }; }
folder() { there "$1"; [ -d "$1" ] || wrong 'it is not a folder'; }
no_folder() { [ ! -d "$1" ] || { echo 'it is a folder' >&2; exit 22; }; }
regular() { no_folder "$1"; [ -f "$1" ] || wrong 'it is not a regular file'; }
)";
constexpr std::string_view read_script = R"(there "$1"; regular "$1"; exec tail -c "+$2" "$1")";
constexpr std::string_view pack_script = R"(folder "$1"; cd "$1"; exec tar -cf - .)";
constexpr std::string_view list_script =
    R"(folder "$1"; exec find -H "$1" -mindepth 1 -maxdepth 1 -printf '%y %s %f\0')";

// An upload lands in $part, and a second command puts it in place. The end of stdin alone could
// also mean that the daemon has died.
struct Upload {
  std::string_view locate;
  std::string_view commit;
};
constexpr Upload file_upload{
    R"(target=$(realpath -m "$1" && echo .); target=${target%??}
[ ! -e "$target" ] || regular "$target"; part=${target%/*}/$2)",
    R"(if [ -n "$3" ]; then chmod "$3" "$part"
elif [ -e "$target" ]; then chmod --reference="$target" "$part"; fi
mv -fT "$part" "$target")"};
constexpr Upload folder_upload{R"([ ! -e "$1" ] || folder "$1"; part=$1/$2)",
                               R"(tar -tf - <"$part" >/dev/null
{ rm "$part"; cd "$1"; tar -xf - --no-same-owner --no-overwrite-dir; } <"$part")"};
constexpr std::string_view stage_script = R"(mkdir -p "${part%/*}/"; set -C; exec cat >"$part")";
constexpr std::string_view discard_script = R"(rm -f "$part")";

// A script's stdout. Its failure is an error that quotes its stderr.
class Output final : public http::Body {
 public:
  explicit Output(Errand errand) : errand_(std::move(errand)) {}

  Errand& errand() { return errand_; }

  Task<Result<std::string_view>> read() override {
    for (;;) {
      CO_ASSIGN(auto frame, co_await errand_.next());
      if (!frame) break;
      if (frame->kind == http::FrameKind::Stdout)
        co_return std::string_view(piece_ = std::move(frame->data));
      if (complaint_.size() < max_complaint_bytes) complaint_ += frame->data;
    }
    if (errand_.exit_code() != 0) co_return failure();
    co_return std::string_view();
  }

 private:
  Error failure() const {
    const std::int64_t code = errand_.exit_code();
    if (complaint_.empty())
      return fail(Fault::Conflict, "its command in the jail ended with {}", code);
    Error error{printable(shorten(trim(complaint_), max_complaint_bytes)), Fault::Conflict};
    if (code == exit_missing) error.kind = Fault::NotFound;
    if (code == exit_wrong_kind) error.kind = Fault::Invalid;
    if (code == exit_folder) error.kind = Fault::IsFolder;
    return error;
  }

  Errand errand_;
  std::string piece_;
  std::string complaint_;
};

struct Script {
  std::string text;
  std::string path;
  Strings arguments;  // from $2 on
};

Status check_request(const JailFiles& files, const std::string& path) {
  if (path.empty() || path.size() >= PATH_MAX || path.find('\0') != std::string::npos)
    return fail(Fault::Invalid, "name a path, of less than {} bytes and without a NUL", PATH_MAX);
  if (files.session->ending().cancelled()) return fail(Fault::Conflict, "the jail has ended");
  return files.session->oversight().check_not_frozen();
}

Task<Result<std::unique_ptr<Output>>> start_script(const JailFiles& files, const Script& script) {
  CO_TRY(check_request(files, script.path));
  session::Session& session = *files.session;
  RunRequest request;
  // With "./" before it, no name is taken for an option.
  request.arguments = {"/bin/sh", "-ec", std::string(prelude) + script.text, "sh",
                       script.path.starts_with('/') ? script.path : "./" + script.path};
  request.arguments.insert(request.arguments.end(), script.arguments.begin(),
                           script.arguments.end());
  CO_ASSIGN(const jail::Command command,
            plan::make_command(session.facilities().state, session.sandbox(), request,
                               session.sandbox().jail.environment));
  const auto process = session.commands().start(command, false);
  process->expect_owner();
  CO_TRY(co_await process->wait_until_started());
  CO_ASSIGN(Errand errand, Errand::take(process, files.abandoned));
  co_return std::make_unique<Output>(std::move(errand));
}

Task<Result<std::uint64_t>> run(const JailFiles& files, const Script& script, http::Body* input) {
  CO_ASSIGN(const auto output, co_await start_script(files, script));
  auto fed = co_await output->errand().feed(input);
  // If it is the script that has stopped reading, it will say why.
  if (!fed && fed.error().kind != Fault::Conflict) co_return fed;
  CO_TRY(co_await http::read_whole(output.get(), kib));
  co_return fed;
}

// Before anything is read or replaced, so that nothing is without a record.
Task<Status> record(const JailFiles& files, events::Kind<events::FileAccess> kind,
                    events::FileAccess access) {
  CO_TRY(check_request(files, access.path));
  CO_TRY(plan::check_no_secret(*files.session->vault(), jail::Command{.arguments = {access.path}}));
  access.path = printable(access.path);
  access.by = files.actor;
  store::Timeline timeline(files.session->facilities().store, files.session->sandbox().id);
  co_return co_await timeline.record(kind(access));
}

JailFiles::Download download(const JailFiles& files, Script script, std::string form) {
  const events::FileAccess access{.form = std::move(form), .path = script.path};
  CO_TRY(co_await record(files, events::file_read, access));
  CO_ASSIGN(auto output, co_await start_script(files, script));
  const auto first = co_await output->read();
  if (!first) co_return first.error().within("cannot read " + printable(script.path));
  if (first->empty()) co_return http::string_body("");
  std::string start_of_body(*first);
  co_return http::resumed_body(std::move(start_of_body), std::move(output));
}

Task<Result<std::uint64_t>> upload(JailFiles files, Upload steps, std::string path,
                                   http::Body* body, std::string mode) {
  const Strings arguments{".paddock-upload-" + hex(random_bytes(8)), mode};
  const auto step = [&](std::string_view text) {
    return Script{fmt::format("{}\n{}", steps.locate, text), path, arguments};
  };
  const Script stage = step(stage_script);
  const Script commit = step(steps.commit);
  const Script discard = step(discard_script);
  events::FileAccess access{.form = steps.commit == file_upload.commit ? "file" : "archive",
                            .path = path};
  CO_TRY(co_await record(files, events::file_write, access));
  const auto size = co_await run(files, stage, body);
  // From here on, the client's going away must not leave the job half done.
  files.abandoned = std::make_shared<Cancellation>();
  Result<std::uint64_t> placed = size;
  if (size) placed = co_await run(files, commit, nullptr);
  if (placed) co_return size;
  ignore(co_await run(files, discard, nullptr));
  access.why = placed.error().message;
  ignore(co_await record(files, events::file_failed, access));
  co_return placed.error().within("cannot write " + printable(path));
}

}  // namespace

JailFiles::Download JailFiles::read(std::string path, std::uint64_t offset) const {
  return download(*this, {std::string(read_script), std::move(path), {std::to_string(offset + 1)}},
                  "file");
}

JailFiles::Download JailFiles::pack(std::string folder) const {
  return download(*this, {std::string(pack_script), std::move(folder)}, "archive");
}

JailFiles::Download JailFiles::list(std::string folder) const {
  return download(*this, {std::string(list_script), std::move(folder)}, "listing");
}

Task<Result<std::uint64_t>> JailFiles::write(std::string path, http::Body* body,
                                             std::string mode) const {
  return upload(*this, file_upload, std::move(path), body, std::move(mode));
}

Task<Result<std::uint64_t>> JailFiles::unpack(std::string folder, http::Body* body) const {
  return upload(*this, folder_upload, std::move(folder), body, "");
}

}  // namespace paddock::api
