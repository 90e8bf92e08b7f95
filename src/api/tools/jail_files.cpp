#include "api/tools/jail_files.h"

#include <climits>

#include "api/tools/file_command.h"
#include "base/crypto.h"
#include "contract/events/files.h"
#include "jail/built_in/built_in.h"
#include "plan/plan.h"

namespace paddock::api {
namespace {

using contract::FileInfo;
using events::FileAccess;

constexpr size_t max_listing_bytes = 32 * mib;

// An upload lands in a file of its own, and another command puts it in place. The end of stdin
// alone could also mean that the daemon has died.
struct Upload {
  std::string form;
  std::string stage;
  Strings commit;
  std::string discard;
};

Status check_path(const std::string& path) {
  if (path.empty() || path.size() >= PATH_MAX || path.find('\0') != std::string::npos)
    return fail(Fault::Invalid, "name a path, of less than {} bytes and without a NUL", PATH_MAX);
  return done;
}

// Before anything is read or replaced, so that nothing is without a record.
Task<Status> record(const JailFiles& files, events::Kind<FileAccess> kind, FileAccess access) {
  CO_TRY(check_path(access.path));
  CO_TRY(check_takes_commands(*files.session));
  const jail::Command paths{.arguments = {access.path, access.to}};
  CO_TRY(plan::check_no_secret(*files.session->vault(), paths));
  access.path = printable(access.path);
  access.to = printable(access.to);
  access.by = files.actor;
  store::Timeline timeline(files.session->facilities().store, files.session->sandbox().id);
  co_return co_await timeline.record(kind(access));
}

Task<Error> record_failure(const JailFiles& files, FileAccess access, std::string_view verb,
                           Error error) {
  access.why = error.message;
  ignore(co_await record(files, events::file_failed, access));
  co_return error.within(fmt::format("cannot {} {}", verb, printable(access.path)));
}

Task<Result<std::string>> output_of(const JailFiles& files, Strings words) {
  CO_ASSIGN(const auto command, co_await FileCommand::start(files, std::move(words)));
  co_return co_await http::read_whole(command.get(), max_listing_bytes);
}

Task<Result<std::string>> look(JailFiles files, FileAccess access, Strings words) {
  CO_TRY(co_await record(files, events::file_read, access));
  const std::string attempt = fmt::format("cannot {} {}", words[0], printable(access.path));
  auto output = co_await output_of(files, std::move(words));
  if (!output) co_return output.error().within(attempt);
  co_return output;
}

Task<Result<std::string>> change(JailFiles files, FileAccess access, std::string_view verb,
                                 Strings words) {
  if (access.form == "move") CO_TRY(check_path(access.to));
  CO_TRY(co_await record(files, events::file_write, access));
  // The client's going away must not leave the job half done.
  files.abandoned = std::make_shared<Cancellation>();
  auto output = co_await output_of(files, std::move(words));
  if (!output) co_return co_await record_failure(files, access, verb, output.error());
  co_return output;
}

Task<Result<FileInfo>> as_info(Task<Result<std::string>> work) {
  CO_ASSIGN(const std::string line, co_await std::move(work));
  co_return contract::parse<FileInfo>(line);
}

Task<Status> as_status(Task<Result<std::string>> work) {
  CO_TRY(co_await std::move(work));
  co_return done;
}

Result<JailFiles::Listing> parse_listing(const std::string& lines) {
  JailFiles::Listing listing;
  for (const std::string& line : split(lines, "\n")) {
    ASSIGN(listing.entries.emplace_back(), contract::parse<FileInfo>(line));
  }
  listing.is_cut = listing.entries.size() > max_listed_entries;
  if (listing.is_cut) listing.entries.resize(max_listed_entries);
  return listing;
}

JailFiles::Download download(JailFiles files, FileAccess access, Strings words) {
  CO_TRY(co_await record(files, events::file_read, access));
  CO_ASSIGN(auto output, co_await FileCommand::start(files, std::move(words)));
  const auto first = co_await output->read();
  if (!first) co_return first.error().within("cannot read " + printable(access.path));
  if (first->empty()) co_return http::string_body("");
  std::string start_of_body(*first);
  co_return http::resumed_body(std::move(start_of_body), std::move(output));
}

Task<Result<std::uint64_t>> stage(const JailFiles& files, Strings words, http::Body* input) {
  if (files.is_full) co_return Error{"limits.disk is used up", Fault::Conflict, EDQUOT};
  CO_ASSIGN(const auto command, co_await FileCommand::start(files, std::move(words)));
  auto fed = co_await command->feed(input);
  // If it is the command that has stopped reading, it will say why.
  if (!fed && fed.error().kind != Fault::Conflict) co_return fed;
  CO_TRY(co_await http::read_whole(command.get(), kib));
  co_return fed;
}

Task<Result<std::uint64_t>> upload(JailFiles files, Upload steps, std::string path,
                                   http::Body* body, std::string mode) {
  const std::string part = std::string(jail::upload_prefix) + hex(random_bytes(8));
  const auto words = [&](const std::string& step) { return Strings{step, path, part, mode}; };
  const FileAccess access{.form = steps.form, .path = path};
  CO_TRY(co_await record(files, events::file_write, access));
  Result<std::uint64_t> size = co_await stage(files, words(steps.stage), body);
  // From here on, the client's going away must not leave the job half done.
  files.abandoned = std::make_shared<Cancellation>();
  for (const std::string& step : steps.commit) {
    if (!size) break;
    const auto taken = co_await output_of(files, words(step));
    if (!taken) size = taken.error();
  }
  if (size) co_return size;
  ignore(co_await output_of(files, words(steps.discard)));
  co_return co_await record_failure(files, access, "write", size.error());
}

}  // namespace

Status JailFiles::Listing::check_whole() const {
  if (!is_cut) return done;
  return fail(Fault::TooLarge, "that is more than {} entries; list less at once",
              max_listed_entries);
}

JailFiles::Download JailFiles::read(std::string path, std::uint64_t offset) const {
  return download(*this, {.form = "file", .path = path}, {"read", path, std::to_string(offset)});
}

JailFiles::Download JailFiles::pack(std::string folder) const {
  return download(*this, {.form = "archive", .path = folder}, {"pack", folder});
}

Task<Result<JailFiles::Listing>> JailFiles::list(std::string folder, std::int64_t depth) const {
  if (depth < 1 || depth > max_listed_depth)
    co_return fail(Fault::Invalid, "the depth is from 1 to {}", max_listed_depth);
  const FileAccess access{.form = "listing", .path = folder};
  const Strings words{"list", folder, std::to_string(depth),
                      std::to_string(max_listed_entries + 1)};
  CO_ASSIGN(const std::string lines, co_await look(*this, access, words));
  const auto parse = [&] { return parse_listing(lines); };
  co_return co_await session->facilities().workers.run(parse);
}

Task<Result<FileInfo>> JailFiles::inspect(std::string path) const {
  return as_info(look(*this, {.form = "info", .path = path}, {"inspect", path}));
}

Task<Result<std::unique_ptr<FolderChanges>>> JailFiles::watch(std::string folder,
                                                              bool recursive) const {
  const FileAccess access{.form = "watch", .path = folder};
  CO_TRY(co_await record(*this, events::file_read, access));
  // It may outlast the request.
  JailFiles own = *this;
  own.abandoned = std::make_shared<Cancellation>();
  const Cleanup until_it_watches = abandoned->on_cancel([&] { own.abandoned->cancel(); });
  const Strings words{"watch", folder, recursive ? "recursive" : ""};
  CO_ASSIGN(auto command, co_await FileCommand::start(own, words));
  auto changes =
      co_await follow_changes(session->facilities().loop, std::move(command), own.abandoned);
  if (!changes) co_return changes.error().within("cannot watch " + printable(folder));
  co_return changes;
}

Task<Result<std::uint64_t>> JailFiles::write(std::string path, http::Body* body,
                                             std::string mode) const {
  return upload(*this, {"file", "stage", {"commit"}, "discard"}, std::move(path), body,
                std::move(mode));
}

Task<Result<std::uint64_t>> JailFiles::unpack(std::string folder, http::Body* body) const {
  return upload(*this, {"archive", "stage-archive", {"check-archive", "unpack"}, "discard-archive"},
                std::move(folder), body, "");
}

Task<Result<FileInfo>> JailFiles::make_folder(std::string path) const {
  return as_info(change(*this, {.form = "folder", .path = path}, "make", {"make-folder", path}));
}

Task<Result<FileInfo>> JailFiles::move(std::string from, std::string to) const {
  return as_info(
      change(*this, {.form = "move", .path = from, .to = to}, "move", {"move", from, to}));
}

Task<Status> JailFiles::remove(std::string path, bool recursive) const {
  return as_status(change(*this, {.form = "removal", .path = path}, "delete",
                          {"remove", path, recursive ? "recursive" : ""}));
}

}  // namespace paddock::api
