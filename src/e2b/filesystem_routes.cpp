#include <sys/stat.h>

#include "api/file_access.h"
#include "api/tools/text.h"
#include "base/crypto.h"
#include "base/files.h"
#include "base/log.h"
#include "e2b/connect.h"
#include "e2b/files/file_query.h"

namespace paddock::e2b {
namespace {

using contract::Fields;

constexpr size_t max_polled_watchers = 16;                      // of one sandbox
constexpr std::int64_t latest_timestamp = 253'402'300'799'000;  // protobuf's ends with 9999

struct PathCall {
  std::string path;

  Fields fields() { return {FIELD(path)}; }
};

struct ListCall {
  std::string path;
  std::int64_t depth = 0;

  Fields fields() { return {FIELD(path), FIELD(depth)}; }
};

struct MoveCall {
  std::string source;
  std::string destination;

  Fields fields() { return {FIELD(source).required(), FIELD(destination).required()}; }
};

struct WatchCall {
  std::string path;
  bool recursive = false;
  bool include_entry = false;
  bool allow_network_mounts = false;  // none is refused

  Fields fields() {
    return {FIELD(path), FIELD(recursive), FIELD(include_entry).called("includeEntry"),
            FIELD(allow_network_mounts).called("allowNetworkMounts")};
  }
};

struct WatcherCall {
  std::string id;

  Fields fields() { return {FIELD(id).called("watcherId").required()}; }
};

Status check_can_be_named(std::string_view path) {
  if (api::is_utf8(path)) return done;
  return fail(Fault::Conflict, "{} is not UTF-8, which E2B's protocol needs; rename it",
              printable(path));
}

// As ls shows them.
std::string permissions_of(const contract::FileInfo& info, unsigned long mode) {
  const StringMap letters{{"file", "-"}, {"folder", "d"}, {"link", "L"}};
  std::string text = letters.contains(info.type) ? letters.at(info.type) : "?";
  for (unsigned bit = 0; bit < 9; ++bit)
    text += (mode & (S_IRUSR >> bit)) != 0 ? "rwx"[bit % 3] : '-';
  return text;
}

Result<Json> entry_info(const contract::FileInfo& info) {
  TRY(check_can_be_named(info.path));
  TRY(check_can_be_named(info.target));
  const unsigned long mode = std::strtoul(info.mode.c_str(), nullptr, 8) & ACCESSPERMS;
  const char* owner = info.own ? "user" : "root";
  // The SDK leaves out an entry of any other type, so a pipe or a socket passes for a file.
  JsonObject entry{{"name", name_of(info.path)},
                   {"type", info.type == "folder" ? "FILE_TYPE_DIRECTORY" : "FILE_TYPE_FILE"},
                   {"path", info.path},
                   {"size", std::to_string(info.size)},
                   {"mode", mode},
                   {"permissions", permissions_of(info, mode)},
                   {"owner", owner},
                   {"group", owner},
                   {"modifiedTime", format_time(std::min(info.modified_ms, latest_timestamp))}};
  if (info.type == "link") {
    entry["type"] = "FILE_TYPE_SYMLINK";
    entry["symlinkTarget"] = info.target;
  }
  return Json(std::move(entry));
}

Result<Json> entry_reply(const Result<contract::FileInfo>& info) {
  if (!info) return info.error();
  ASSIGN(Json entry, entry_info(*info));
  return Json(JsonObject{{"entry", std::move(entry)}});
}

Reply<Json> stat_path(Call& call, const PathCall& request) {
  const std::string path = path_from_home(request.path);
  CO_ASSIGN(const api::JailFiles files, co_await api::files_to_list(call, path));
  co_return entry_reply(co_await files.inspect(path));
}

Reply<Json> list_dir(Call& call, const ListCall& request) {
  const std::string path = path_from_home(request.path);
  const std::int64_t depth = request.depth == 0 ? 1 : request.depth;
  CO_ASSIGN(const api::JailFiles files, co_await api::files_to_list(call, path));
  CO_ASSIGN(const auto listing, co_await files.list(path, depth));
  CO_TRY(listing.check_whole());
  JsonObject reply;
  JsonArray& entries = reply["entries"].emplace_array();
  for (const contract::FileInfo& info : listing.entries) {
    CO_ASSIGN(Json entry, entry_info(info));
    entries.push_back(std::move(entry));
  }
  co_return Json(std::move(reply));
}

Reply<Json> make_dir(Call& call, const PathCall& request) {
  const std::string path = path_from_home(request.path);
  CO_ASSIGN(const api::JailFiles files, co_await api::files_to_change(call, path));
  co_return entry_reply(co_await files.make_folder(path));
}

Reply<Json> move_path(Call& call, const MoveCall& request) {
  const std::string from = path_from_home(request.source);
  const std::string to = path_from_home(request.destination);
  CO_ASSIGN(const api::JailFiles files, co_await api::files_to_move(call, from, to));
  co_return entry_reply(co_await files.move(from, to));
}

// In E2B, what is not there counts as removed.
Reply<Json> remove_path(Call& call, const PathCall& request) {
  if (request.path.empty()) co_return fail(Fault::Invalid, "name the path to remove");
  const std::string path = path_from_home(request.path);
  CO_ASSIGN(const api::JailFiles files, co_await api::files_to_change(call, path));
  const Status removed = co_await files.remove(path, true);
  if (!removed && removed.error().code != ENOENT) co_return removed.error();
  co_return Json(JsonObject());
}

Reply<std::unique_ptr<api::FolderChanges>> begin_watch(Call& call, const WatchCall& request) {
  if (request.include_entry) co_return unsupported("includeEntry", "ask for the entry's info");
  co_return co_await api::watch_folder(call, path_from_home(request.path), request.recursive);
}

Result<Json> filesystem_event(const contract::FolderChange& change) {
  TRY(check_can_be_named(change.path));
  return Json(JsonObject{{"name", change.path}, {"type", "EVENT_TYPE_" + upper(change.change)}});
}

class WatchMessages final : public Messages {
 public:
  WatchMessages(std::unique_ptr<api::FolderChanges> changes, const http::Request& request,
                Duration timeout)
      : changes_(std::move(changes)),
        abandoned_(request.abandoned),
        watch_(abandoned_->on_cancel([this] { changes_->end(); })),
        keepalive_(keepalive_of(request)),
        timeout_(timeout) {}

  Task<Result<std::optional<Json>>> next() override {
    if (!std::exchange(has_begun_, true)) co_return message("start", JsonObject());
    if (sent_ == batch_.size()) {
      const Duration left =
          timeout_ - std::chrono::floor<Duration>(std::chrono::steady_clock::now() - began_);
      if (left <= 0ms) co_return fail(Fault::Timeout, "the watch's time is up");
      CO_ASSIGN(batch_, co_await changes_->next(std::min(left, keepalive_)));
      sent_ = 0;
    }
    if (batch_.empty()) co_return message("keepalive", JsonObject());
    CO_ASSIGN(Json event, filesystem_event(batch_[sent_++]));
    co_return message("filesystem", std::move(event));
  }

 private:
  static std::optional<Json> message(std::string_view kind, Json content) {
    JsonObject wrapped;
    wrapped[kind] = std::move(content);
    return Json(std::move(wrapped));
  }

  std::unique_ptr<api::FolderChanges> changes_;
  std::shared_ptr<Cancellation> abandoned_;
  Cleanup watch_;
  Duration keepalive_;
  Duration timeout_;
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
  bool has_begun_ = false;
  std::vector<contract::FolderChange> batch_;
  size_t sent_ = 0;
};

StreamReply watch_dir(Call& call, const WatchCall& request) {
  CO_ASSIGN(const Duration timeout, timeout_of(call.request));
  CO_ASSIGN(auto changes, co_await begin_watch(call, request));
  co_return std::make_unique<WatchMessages>(std::move(changes), call.request, timeout);
}

void forget_watchers_of_ended_jails(api::Backend& backend) {
  std::erase_if(backend.polled_watchers, [&](const auto& each) {
    const auto entry = backend.lifecycle.registry.in_use(each.first);
    return !entry || !entry->has_jail();
  });
}

Reply<Json> create_watcher(Call& call, const WatchCall& request) {
  CO_ASSIGN(auto changes, co_await begin_watch(call, request));
  forget_watchers_of_ended_jails(call.backend);
  auto& watchers = call.backend.polled_watchers[call.parameters[0]];
  if (watchers.size() >= max_polled_watchers) {
    co_return fail(Fault::TooLarge, "a sandbox has at most {} watchers; stop one",
                   max_polled_watchers);
  }
  const std::string id = hex(random_bytes(12));
  watchers[id] = std::move(changes);
  const JsonObject reply{{"watcherId", id}};
  co_return Json(reply);
}

Result<std::shared_ptr<api::FolderChanges>> find_watcher(Call& call, const std::string& id) {
  const auto& all = call.backend.polled_watchers;
  const auto own = all.find(call.parameters[0]);
  if (own == all.end() || !own->second.contains(id))
    return fail(Fault::NotFound, "the sandbox has no such watcher");
  return own->second.at(id);
}

Reply<Json> get_watcher_events(Call& call, const WatcherCall& request) {
  CO_ASSIGN(const auto watcher, find_watcher(call, request.id));
  CO_ASSIGN(const auto changes, co_await watcher->next(0ms));
  JsonObject reply;
  JsonArray& events = reply["events"].emplace_array();
  for (const contract::FolderChange& change : changes) {
    CO_ASSIGN(Json event, filesystem_event(change));
    events.push_back(std::move(event));
  }
  co_return Json(std::move(reply));
}

Reply<Json> remove_watcher(Call& call, const WatcherCall& request) {
  CO_TRY(find_watcher(call, request.id));
  call.backend.polled_watchers[call.parameters[0]].erase(request.id);
  co_return Json(JsonObject());
}

}  // namespace

Routes filesystem_routes() {
  return {unary("/filesystem.Filesystem/Stat", routes::inspect_file, stat_path),
          unary("/filesystem.Filesystem/ListDir", routes::list_files, list_dir),
          unary("/filesystem.Filesystem/MakeDir", routes::make_folder, make_dir),
          unary("/filesystem.Filesystem/Move", routes::move_file, move_path),
          unary("/filesystem.Filesystem/Remove", routes::delete_file, remove_path),
          streamed("/filesystem.Filesystem/WatchDir", routes::watch_files, watch_dir),
          unary("/filesystem.Filesystem/CreateWatcher", routes::watch_files, create_watcher),
          unary("/filesystem.Filesystem/GetWatcherEvents", routes::watch_files, get_watcher_events),
          unary("/filesystem.Filesystem/RemoveWatcher", routes::watch_files, remove_watcher)};
}

}  // namespace paddock::e2b
