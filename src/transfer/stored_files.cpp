#include "transfer/stored_files.h"

#include <set>

#include "base/json.h"
#include "base/log.h"
#include "config/daemon_config.h"
#include "contract/events/files.h"
#include "store/timeline.h"

namespace paddock::transfer {
namespace {

Task<Result<Strings>> stored_names(s3::ObjectStore& storage, s3::ObjectName folder, Strings known) {
  auto listed = co_await storage.list(folder, s3::ObjectStore::Depth::All);
  if (listed || listed.error().kind != Fault::Denied) co_return listed;
  Strings present;
  for (const std::string& name : known) {
    const s3::ObjectName object{folder.bucket, folder.key + name};
    const auto start = co_await storage.get_part(object, 0, 1);
    if (start) {
      present.push_back(name);
    } else if (start.error().kind != Fault::Denied && start.error().kind != Fault::NotFound) {
      co_return start.error();
    }
  }
  co_return present;
}

}  // namespace

Result<Strings> presigned_names(store::Database& database, const std::string& id) {
  const std::string mark = fmt::format("/{}/files/", id);
  std::set<std::string> names;
  const auto note = [&](const store::Row& row) {
    const auto payload = parse_json(row.text(0));
    const std::string path = payload ? percent_decode(text_of(*payload, "path")) : "";
    const size_t at = path.find(mark);
    if (at == std::string::npos) return;
    std::string name = path.substr(at + mark.size());
    if (config::is_plain_key(name)) names.insert(std::move(name));
  };
  TRY(database.query(
      "SELECT payload FROM events WHERE kind = 'storage.presigned' AND payload IS NOT NULL", {},
      note));
  return Strings(names.begin(), names.end());
}

Task<Result<size_t>> copy_stored_files(const Facilities& facilities, s3::ObjectName from,
                                       s3::ObjectName to, Strings known) {
  s3::ObjectStore storage(facilities);
  CO_ASSIGN(Strings names, co_await stored_names(storage, from, std::move(known)));
  // No URL can name these.
  std::erase_if(names, [](const std::string& name) { return !config::is_plain_key(name); });
  std::vector<s3::ObjectName> copies;
  copies.reserve(names.size());
  for (const std::string& name : names) {
    const s3::ObjectName original{from.bucket, from.key + name};
    copies.push_back({to.bucket, to.key + name});
    const Status copied = co_await storage.copy(original, copies.back());
    if (copied) continue;
    for (const s3::ObjectName& copy : copies) {
      const Status removed = co_await storage.remove(copy);
      if (!removed) break;
    }
    co_return copied.error();
  }
  co_return copies.size();
}

Task<> note_files_left_behind(const Facilities& facilities, std::string id) {
  events::FileAccess left;
  left.form = "file";
  left.path = "files/";
  left.why =
      "it had presigned URLs, and no file of theirs came along; to copy them, import its synced "
      "copy with a daemon that has [storage]";
  log_line(fmt::format("the imported sandbox {}: {}", id, left.why));
  const store::Timeline timeline(facilities.store, id);
  const events::Entry event = events::file_failed(left);
  co_await store::record_quietly(timeline, event);
}

}  // namespace paddock::transfer
