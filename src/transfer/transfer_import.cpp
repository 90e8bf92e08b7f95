#include <algorithm>

#include "base/crypto.h"
#include "base/files.h"
#include "base/spool.h"
#include "checkpoints/checkpoints.h"
#include "llmproxy/dialect.h"
#include "supervisor/grants.h"
#include "transfer/stored_files.h"
#include "transfer/sync_folder.h"
#include "transfer/transfer.h"
#include "workspace/manifest.h"

namespace paddock::transfer {
namespace {

using workspace::Extent;
using workspace::Hash;

constexpr std::uint64_t max_entries = 2'000'000;
constexpr size_t max_objects = 4'000'000;
constexpr size_t download_bytes = 8 * mib;
constexpr int head_attempts = 4;

// An archive has every checkpoint, and what git tracks does not count against `max_size`.
std::int64_t limit_for(const policy::Profile& profile) {
  return 8 * std::min<std::int64_t>(profile.checkpoints.max_size, INT64_MAX / 16) + 64 * mib;
}

Error import_error(const Error& error) {
  Error refused = error.within("cannot import the archive");
  if (refused.code == 0 && refused.kind != Fault::TooLarge) refused.kind = Fault::Invalid;
  return refused;
}

// Copies an archive into a file.
struct Download {
  const Facilities& facilities;
  std::int64_t room;
  Fd file;
  std::string_view bound = "checkpoints.max_size";  // the setting that `room` comes from

  Task<Status> open() {
    const auto work = [&] { return make_spool(facilities.state.transfers()); };
    CO_ASSIGN(file, co_await facilities.workers.run(work));
    co_return done;
  }

  Status take_room(size_t bytes) {
    room -= static_cast<std::int64_t>(bytes);
    if (room >= 0) return done;
    return fail(Fault::TooLarge, "the archive is larger than {} allows", bound);
  }

  Task<Status> write(std::string_view bytes) {
    CO_TRY(take_room(bytes.size()));
    const auto work = [&] { return write_all(file.get(), bytes); };
    co_return co_await facilities.workers.run(work);
  }

  Task<Status> from_body(http::Body* body) {
    CO_TRY(co_await open());
    while (body != nullptr) {
      CO_ASSIGN(const std::string_view bytes, co_await body->read());
      if (bytes.empty()) break;
      CO_TRY(co_await write(bytes));
    }
    co_return done;
  }

  Task<Status> from_object(s3::ObjectName name) {
    CO_TRY(co_await open());
    s3::ObjectStore storage(facilities);
    for (std::uint64_t offset = 0;; offset += download_bytes) {
      CO_ASSIGN(const std::string part, co_await storage.get_part(name, offset, download_bytes));
      CO_TRY(co_await write(part));
      if (part.size() < download_bytes) co_return done;
    }
  }

  Task<Status> add_pieces(ArchiveWriter& writer, const s3::ObjectName& folder, char kind,
                          const Strings& names) {
    s3::ObjectStore storage(facilities);
    for (const std::string& name : names) {
      const s3::ObjectName object{folder.bucket, folder.key + name};
      CO_ASSIGN(const std::string piece, co_await storage.get(object, max_piece_bytes));
      CO_TRY(take_room(piece.size()));
      const auto work = [&]() -> Status {
        if (hex(sha256({piece})) != name)
          return fail(Fault::Invalid, "{} is damaged", object.url());
        return writer.add(kind, piece);
      };
      CO_TRY(co_await facilities.workers.run(work));
    }
    co_return done;
  }

  Task<Status> from_head(const s3::ObjectName& folder) {
    CO_ASSIGN(const SyncHead head, co_await fetch_sync_head(facilities, folder));
    CO_TRY(co_await open());
    ArchiveWriter writer(file.get());
    CO_TRY(writer.begin(head.label));
    CO_TRY(co_await add_pieces(writer, folder, rows_piece, head.rows));
    CO_TRY(co_await add_pieces(writer, folder, objects_piece, head.objects));
    co_return writer.end();
  }

  Task<Status> from(const std::string& owner, const Origin& origin) {
    if (origin.url.empty()) co_return co_await from_body(origin.body);
    CO_ASSIGN(const s3::ObjectName name, reachable_object(facilities, owner, origin.url));
    if (!name.key.ends_with('/')) co_return co_await from_object(name);
    // A daemon that still syncs it deletes the pieces that its new head has no use for.
    const s3::ObjectName folder = sync_folder(name);
    for (int attempt = 1;; ++attempt) {
      Status fetched = co_await from_head(folder);
      if (fetched || fetched.error().kind != Fault::NotFound || attempt == head_attempts)
        co_return fetched;
    }
  }
};

// Each folder is read once, however many trees and names lead to it.
Status check_extent(workspace::ContentStore& content, const Hash& tree, std::uint64_t max_bytes,
                    std::map<Hash, Extent>& known) {
  for (std::vector<Hash> open{tree}; !open.empty();) {
    const Hash folder = open.back();
    const size_t depth = open.size();
    if (!known.contains(folder)) {
      ASSIGN(const auto entries, workspace::read_folder(content, folder));
      Extent sum{entries.size(), 0};
      for (const auto& [name, node] : entries) {
        if (node.type != workspace::Node::Type::Folder) {
          sum.bytes +=
              node.type == workspace::Node::Type::File ? std::min(node.size, max_bytes + 1) : 0;
        } else if (const auto inner = known.find(node.hash); inner != known.end()) {
          sum = {sum.entries + inner->second.entries, sum.bytes + inner->second.bytes};
        } else {
          open.push_back(node.hash);
        }
        if (sum.bytes > max_bytes)
          return fail(Fault::TooLarge, "its files come to more than checkpoints.max_size allows");
        if (sum.entries > max_entries)
          return fail(Fault::TooLarge, "it has more than {} files", max_entries);
      }
      if (open.size() > depth) continue;
      known[folder] = sum;
    }
    open.pop_back();
  }
  return done;
}

// The store may hold other objects of this owner, and a tree must not lean on those.
Status take_objects(workspace::ContentStore& content, int file, const policy::Profile& profile,
                    const std::vector<store::Checkpoint>& checkpoints) {
  std::set<Hash> carried;
  size_t count = 0;
  TRY(read_items(file, objects_piece, limit_for(profile), [&](std::string_view bytes) -> Status {
    if (++count > max_objects)
      return fail(Fault::TooLarge, "it has more than {} objects", max_objects);
    ASSIGN(Hash hash, content.put(bytes));
    carried.insert(std::move(hash));
    return done;
  }));
  const auto is_carried = [&](const Hash& hash) -> Status {
    if (carried.contains(hash)) return done;
    return fail("a checkpoint names an object that it does not carry");
  };
  std::set<Hash> seen;
  std::map<Hash, Extent> extents;
  for (const store::Checkpoint& checkpoint : checkpoints) {
    for (const Hash& tree : {checkpoint.tree, checkpoint.state}) {
      if (tree.empty()) continue;
      TRY(is_carried(tree));
      TRY(check_extent(content, tree, limit_for(profile), extents));
      TRY(workspace::visit_objects(content, tree, seen, is_carried));
    }
  }
  return content.flush();
}

// A small archive can unpack to a large tree.
Status check_fits(workspace::ContentStore& content, const store::Checkpoint& last,
                  std::int64_t room) {
  for (const Hash& tree : {last.tree, last.state}) {
    if (tree.empty() || room == INT64_MAX) continue;
    const Extent most{max_entries, static_cast<std::uint64_t>(room)};
    ASSIGN(const Extent extent, workspace::measure(content, tree, most));
    if (extent.bytes > most.bytes)
      return fail(Fault::TooLarge, "its files come to more than max_disk has room for");
  }
  return done;
}

Status check_dialects(store::Database& database) {
  Status outcome = done;
  TRY(database.query("SELECT dialect FROM turns UNION SELECT dialect FROM conversations", {},
                     [&](const store::Row& row) {
                       if (llmproxy::dialect_named(row.text(0)) == nullptr)
                         outcome = fail("it has a conversation in an unknown dialect");
                     }));
  return outcome;
}

class FromArchive final : public supervisor::Heritage {
 public:
  FromArchive(const Facilities& facilities, int file, Label label, std::string url,
              store::Arrival arrival, std::int64_t room)
      : facilities_(facilities),
        file_(file),
        label_(std::move(label)),
        url_(std::move(url)),
        arrival_(std::move(arrival)),
        room_(room) {}

  Task<Status> bring(const Sandbox& sandbox, const std::string& scratch) override {
    CO_ASSIGN(const auto content, co_await facilities_.checkpoints.content_of(sandbox.owner));
    Strings presigned;
    const auto examine = [&]() -> Result<store::Checkpoint> {
      ASSIGN(const auto database, store::Database::open(scratch + "/rows.db"));
      ASSIGN(const auto checkpoints,
             store::rehearse_import(*database, arrival_, limit_for(sandbox.profile)));
      TRY(check_dialects(*database));
      ASSIGN(presigned, presigned_names(*database, label_.id));
      lease_ = content->lease();
      TRY(take_objects(*content, file_, sandbox.profile, checkpoints));
      TRY(check_fits(*content, checkpoints.back(), room_));
      return checkpoints.back();
    };
    const auto last = co_await facilities_.checkpoints.workers().run(examine);
    if (!last) co_return import_error(last.error());
    // Filling leads the agent from its former paths to /workspace.
    Sandbox former = sandbox;
    if (label_.project != no_project) former.project = label_.project;
    former.settings.home = label_.home;
    CO_TRY(co_await facilities_.checkpoints.fill(former, *last));
    const Status followed = co_await bring_stored_files(sandbox, std::move(presigned));
    if (!followed) co_return followed.error().within("cannot copy its files in the bucket");
    co_return done;
  }

  Task<Status> commit(const Record& record, store::MaybeNumber quota) override {
    arrival_.record = record;
    arrival_.quota = quota;
    co_return co_await facilities_.store.call(store::import_rows, arrival_);
  }

  // Its timeline shows presigned URLs, and no file came from the bucket.
  bool lacks_stored_files() const { return lacks_stored_files_; }

 private:
  // An archive cannot name their place: it is beside a synced copy, or else among the owner's own.
  Task<Status> bring_stored_files(const Sandbox& sandbox, Strings presigned) {
    const s3::ObjectStore storage(facilities_);
    const auto own = storage.files_prefix(sandbox.owner, sandbox.id);
    lacks_stored_files_ = !presigned.empty();
    if (!own || (presigned.empty() && !sandbox.profile.storage.presign)) co_return done;
    CO_ASSIGN(s3::ObjectName former, storage.files_prefix(sandbox.owner, label_.id));
    if (url_.ends_with('/')) {
      CO_ASSIGN(former, reachable_object(facilities_, sandbox.owner, url_ + "files/"));
    }
    CO_ASSIGN(const size_t copied,
              co_await copy_stored_files(facilities_, former, *own, std::move(presigned)));
    if (copied > 0) lacks_stored_files_ = false;
    co_return done;
  }

  const Facilities& facilities_;
  int file_;
  Label label_;
  std::string url_;  // empty for a file
  store::Arrival arrival_;
  bool lacks_stored_files_ = false;
  std::int64_t room_;                     // that its owner's quota leaves
  workspace::ContentStore::Lease lease_;  // keeps its objects until its checkpoints are stored
};

}  // namespace

Task<Result<Label>> preview_import(const Facilities& facilities, std::string owner, Origin origin) {
  std::string start;
  if (origin.url.empty()) {
    CO_ASSIGN(start, co_await http::read_whole(origin.body, max_label_bytes));
  } else {
    CO_ASSIGN(const s3::ObjectName name, reachable_object(facilities, owner, origin.url));
    if (name.key.ends_with('/')) {
      CO_ASSIGN(const SyncHead head, co_await fetch_sync_head(facilities, sync_folder(name)));
      co_return head.label;
    }
    s3::ObjectStore storage(facilities);
    CO_ASSIGN(start, co_await storage.get_part(name, 0, max_label_bytes));
  }
  auto label = read_label(start);
  if (!label) co_return import_error(label.error());
  co_return label;
}

Task<Result<Record>> import_sandbox(const Facilities& facilities, supervisor::Factory& factory,
                                    std::string owner, CreateRequest request, Origin origin) {
  request.settings.copy = true;
  CO_ASSIGN(Sandbox sandbox, co_await factory.draft(owner, request));
  // So that a refusal comes before the download.
  store::Arrival arrival;
  arrival.record = sandbox;
  arrival.quota = supervisor::max_sandboxes(facilities.config, sandbox);
  CO_TRY(co_await facilities.store.call(store::check_room, arrival));

  const std::int64_t limit = limit_for(sandbox.profile);
  CO_ASSIGN(const std::int64_t room, co_await factory.quotas().room_of(owner));
  Download download{facilities, std::min(limit, room), Fd()};
  if (room < limit) download.bound = "max_disk";
  CO_TRY(co_await download.from(owner, origin));
  const int file = download.file.get();
  const auto read = [&]() -> Result<Label> {
    ASSIGN(const std::string start, read_part(file, 0, max_label_bytes));
    return read_label(start);
  };
  const Result<Label> label = co_await facilities.workers.run(read);
  if (!label) co_return import_error(label.error());
  if (request.name.empty()) {
    request.name = label->name;
    CO_ASSIGN(sandbox, co_await factory.draft(owner, request));
  }
  sandbox.jail = {label->command, join_path(sandbox.project, label->folder)};
  sandbox.jail.forgotten_program = label->forgotten_program;
  arrival.record = sandbox;
  arrival.former_id = label->id;
  arrival.source = origin.url.empty() ? "file" : printable(origin.url);
  arrival.rows = [&](const store::RowSink& sink) {
    return read_items(file, rows_piece, limit, sink);
  };

  auto heritage =
      std::make_unique<FromArchive>(facilities, file, *label, origin.url, std::move(arrival), room);
  const auto made = co_await factory.create(std::move(sandbox), heritage.get());
  const bool lacks_stored_files = heritage->lacks_stored_files();
  heritage.reset();
  if (made && lacks_stored_files) co_await note_files_left_behind(facilities, (*made)->record().id);
  if (made) co_return (*made)->record();
  facilities.checkpoints.collect(owner);
  co_return made.error();
}

}  // namespace paddock::transfer
