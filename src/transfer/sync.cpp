#include "transfer/sync.h"

#include <algorithm>
#include <functional>

#include "base/crypto.h"
#include "base/files.h"
#include "base/log.h"
#include "base/spool.h"
#include "checkpoints/checkpoints.h"
#include "contract/events/sandbox.h"
#include "store/timeline.h"
#include "transfer/sync_folder.h"
#include "transfer/transfer.h"

namespace paddock::transfer {
namespace {

using Clock = std::chrono::steady_clock;

constexpr Duration tick = 1s;
constexpr Duration look_interval = 10s;
constexpr Duration max_backoff = 60s;
constexpr Duration between_heads = 1s;  // R2 and GCS take no more writes to one key
constexpr int max_failures = 15;        // failures in a row, after which an idle daemon may leave

// How long anyone waits for the request under way. The sync itself goes on after that.
class Patience {
 public:
  void expect_answer(size_t bytes_sent = 0) {
    until_ = Clock::now() + for_an_answer + std::chrono::seconds(bytes_sent / least_per_second);
  }
  void expect_none() { until_ = Clock::time_point::max(); }
  bool is_over() const { return Clock::now() > until_; }

 private:
  static constexpr Duration for_an_answer = 30s;
  static constexpr size_t least_per_second = 32 * kib;
  Clock::time_point until_ = Clock::time_point::max();
};

// What is known to be in object storage.
struct Remote {
  std::string url;
  SyncHead head;
  Sent sent;
  Clock::time_point next_head;
};

// The new pieces of one sync, in a file.
struct Batch {
  struct Piece {
    std::string name;
    std::uint64_t offset = 0;
    size_t size = 0;
  };
  Fd file;
  std::vector<Piece> pieces;
  SyncHead head;
  store::Position position;
};

// Pieces that are `present` are not sent again.
Result<Batch> prepare(const StateFolder& state, workspace::ContentStore& content,
                      const Sandbox& sandbox, Remote& remote, const Strings& present) {
  Batch batch;
  ASSIGN(batch.file, make_spool(state.transfers()));
  batch.head = {label_of(sandbox), 0, {}, remote.head.objects};
  const std::set<std::string> there(present.begin(), present.end());
  std::uint64_t offset = 0;
  const auto add = [&](char kind, const std::string& piece) -> Status {
    const std::string name = hex(sha256({piece}));
    (kind == rows_piece ? batch.head.rows : batch.head.objects).push_back(name);
    if (there.contains(name)) return done;
    batch.pieces.push_back({name, std::exchange(offset, offset + piece.size()), piece.size()});
    return write_all(batch.file.get(), piece);
  };
  ASSIGN(batch.position, pack_sandbox(state, content, sandbox.id, remote.sent, add));
  batch.head.checkpoint = batch.position.checkpoint;
  return batch;
}

// The pieces that may be in the bucket though no head names them. They are noted before they are
// sent, so that they can be deleted by keys that may not list.
class Strays {
 public:
  Strays(const Facilities& facilities, const std::string& id)
      : workers_(facilities.workers), file_(facilities.state.sandbox(id) + "/sync-strays") {}

  // Returns all that are noted by then.
  Task<Result<std::set<std::string>>> add(std::set<std::string> names) {
    const auto work = [&]() -> Result<std::set<std::string>> {
      if (exists(file_)) {
        ASSIGN(const std::string text, read_file(file_, 256 * mib));
        for (std::string& name : split(text, "\n")) names.insert(std::move(name));
      }
      std::erase_if(names, std::not_fn(is_piece_name));
      TRY(write(names));
      return names;
    };
    co_return co_await workers_.run(work);
  }

  Task<Status> keep_only(std::set<std::string> names) {
    const auto work = [&] { return write(names); };
    co_return co_await workers_.run(work);
  }

 private:
  Status write(const std::set<std::string>& names) const {
    return replace_file(file_, join(Strings(names.begin(), names.end()), "\n"));
  }

  Workers& workers_;
  std::string file_;
};

s3::ObjectName object_in(const s3::ObjectName& folder, const std::string& name) {
  return {folder.bucket, folder.key + name};
}

// An empty one where there is none to build on. If the keys are refused, the next request fails.
Task<Result<SyncHead>> head_to_build_on(const Facilities& facilities, s3::ObjectName folder) {
  auto head = co_await fetch_sync_head(facilities, folder);
  if (head) co_return head;
  const Fault kind = head.error().kind;
  if (kind == Fault::NotFound || kind == Fault::Denied || kind == Fault::Invalid)
    co_return SyncHead();
  co_return head.error();
}

Task<Status> send_batch(const Facilities& facilities, s3::ObjectName folder, const Batch& batch,
                        Remote& remote, Patience& patience) {
  s3::ObjectStore storage(facilities);
  for (const Batch::Piece& piece : batch.pieces) {
    const auto read = [&] { return read_part(batch.file.get(), piece.offset, piece.size); };
    CO_ASSIGN(std::string bytes, co_await facilities.workers.run(read));
    const s3::ObjectName name = object_in(folder, piece.name);
    patience.expect_answer(piece.size);
    CO_TRY(co_await storage.put(name, std::move(bytes)));
  }
  if (const auto now = Clock::now(); now < remote.next_head)
    co_await sleep_for(std::chrono::ceil<Duration>(remote.next_head - now));
  const s3::ObjectName head = object_in(folder, "head");
  patience.expect_answer();
  CO_TRY(co_await storage.put(head, batch.head.encode()));
  remote.head = batch.head;
  remote.next_head = Clock::now() + between_heads;
  co_return done;
}

// Leaves in `pieces` those that are neither named by `head` nor deleted.
Task<Status> delete_unnamed(const Facilities& facilities, s3::ObjectName folder,
                            const SyncHead& head, std::set<std::string>& pieces,
                            Patience& patience) {
  for (const std::string& name : head.rows) pieces.erase(name);
  for (const std::string& name : head.objects) pieces.erase(name);
  s3::ObjectStore storage(facilities);
  for (; !pieces.empty(); pieces.erase(pieces.begin())) {
    const s3::ObjectName name = object_in(folder, *pieces.begin());
    patience.expect_answer();
    const Status removed = co_await storage.remove(name);
    if (!removed && removed.error().kind != Fault::NotFound) co_return removed;
  }
  co_return done;
}

// Old pieces hold what has been forgotten. With `afresh`, the copy is packed from nothing and every
// other piece must be deleted. After a failure `remote` is worth nothing.
Task<Result<store::Position>> upload(const Facilities& facilities, const Sandbox& sandbox,
                                     Remote& remote, bool afresh, Patience& patience) {
  patience.expect_answer();
  s3::ObjectStore storage(facilities);
  CO_ASSIGN(const s3::ObjectName prefix, storage.sandbox_prefix(sandbox.owner, sandbox.id));
  const s3::ObjectName folder = sync_folder(prefix);
  if (remote.url != prefix.url()) {
    remote = Remote{.url = prefix.url()};
    CO_ASSIGN(remote.head, co_await head_to_build_on(facilities, folder));
    remote.sent.checkpoint = remote.head.checkpoint;
  }
  Strings present = remote.head.rows;
  std::set<std::string> loose(present.begin(), present.end());
  if (afresh) {
    loose.insert(remote.head.objects.begin(), remote.head.objects.end());
    remote = Remote{.url = prefix.url(), .next_head = remote.next_head};
    const auto listed = co_await storage.list(folder);
    if (!listed && listed.error().kind != Fault::Denied) co_return listed.error();
    if (listed) present = *listed;
    loose.insert(present.begin(), present.end());
  }
  patience.expect_none();
  CO_ASSIGN(const auto content, co_await facilities.checkpoints.content_of(sandbox.owner));
  const auto pack = [&] { return prepare(facilities.state, *content, sandbox, remote, present); };
  CO_ASSIGN(const Batch batch, co_await facilities.checkpoints.workers().run(pack));
  for (const Batch::Piece& piece : batch.pieces) loose.insert(piece.name);
  Strays strays(facilities, sandbox.id);
  CO_ASSIGN(loose, co_await strays.add(loose));
  CO_TRY(co_await send_batch(facilities, folder, batch, remote, patience));
  const Status deleted = co_await delete_unnamed(facilities, folder, batch.head, loose, patience);
  ignore(co_await strays.keep_only(loose));
  if (afresh && !deleted) co_return deleted.error();
  co_return batch.position;
}

// For what has changed since the last turn.
Task<Status> checkpoint_if_changed(const Facilities& facilities, const Sandbox& sandbox) {
  CO_ASSIGN(checkpoints::Checkpoints::Shot shot, co_await facilities.checkpoints.capture(sandbox));
  const std::string point = "last";
  CO_ASSIGN(const auto last,
            co_await facilities.store.call(store::find_checkpoint, sandbox.id, point));
  store::Checkpoint& now = shot.checkpoint;
  if (last.time >= now.time || (last.tree == now.tree && last.state == now.state)) co_return done;
  now.kind = "sync";
  CO_TRY(co_await facilities.checkpoints.record(sandbox, now));
  co_return done;
}

}  // namespace

struct Sync::Link {
  Remote remote;
  Patience patience;
  bool working = false;
  Signal rested;
  bool behind = false;
  int failures = 0;
  std::string error;
  Clock::time_point next_try;
  Clock::time_point next_look = Clock::now() + look_interval;

  void release() {
    working = false;
    patience.expect_none();
    rested.notify();
  }

  Task<Status> catch_up(const Facilities& facilities, const store::Synced& synced) {
    // Before the record, whose command is forgotten ahead of that event.
    CO_ASSIGN(const store::MaybeNumber forgotten,
              co_await facilities.store.call(store::forgotten_since_sync, synced.id));
    CO_ASSIGN(const auto record, co_await facilities.store.call(store::load_sandbox, synced.id));
    CO_ASSIGN(const Sandbox sandbox, Sandbox::from(record));
    if (!sandbox.is_synced())
      co_return co_await facilities.store.call(store::end_syncing, record.id);
    if (const auto began = Clock::now(); record.running && began >= next_look) {
      // A capture that fails here fails at the next turn too, and is reported there.
      ignore(co_await checkpoint_if_changed(facilities, sandbox));
      next_look =
          Clock::now() + std::max<Clock::duration>(look_interval, (Clock::now() - began) * 10);
    }
    if (!synced.behind) co_return done;
    if (synced.checkpoint == 0 && failures == 0) {
      CO_ASSIGN(const s3::ObjectName prefix,
                s3::ObjectStore(facilities).sandbox_prefix(record.owner, record.id));
      const events::Entry event = events::sync_started({.url = prefix.url()});
      store::Timeline timeline(facilities.store, record.id);
      CO_TRY(co_await timeline.record(event));
    }
    CO_ASSIGN(const store::Position position,
              co_await upload(facilities, sandbox, remote, forgotten.has_value(), patience));
    // If history was forgotten meanwhile, the copy stays behind, and the next sync starts afresh.
    CO_ASSIGN(const store::MaybeNumber forgotten_now,
              co_await facilities.store.call(store::forgotten_since_sync, synced.id));
    if (forgotten_now != forgotten) co_return done;
    co_return co_await facilities.store.call(store::mark_synced, record.id, position);
  }
};

void Sync::start() {
  facilities_.checkpoints.on_taken = [this](const Sandbox& sandbox,
                                            const store::Checkpoint& /*checkpoint*/) {
    if (sandbox.is_synced()) facilities_.loop.spawn(enrol(sandbox.id));
  };
  facilities_.loop.spawn(follow());
}

bool Sync::is_busy() const {
  return std::ranges::any_of(links_, [](const auto& entry) {
    return (entry.second->working || entry.second->behind) && entry.second->failures < max_failures;
  });
}

Task<> Sync::enrol(std::string id) {
  ignore(co_await facilities_.store.call(store::begin_syncing, id));
  has_news_ = true;
  woken_.notify();
}

Task<> Sync::follow() {
  const std::string all;
  for (std::optional<std::uint64_t> seen;;) {
    if (std::exchange(has_news_, false) || !links_.empty() || seen != facilities_.store.commits()) {
      seen = facilities_.store.commits();
      const auto listed = co_await facilities_.store.call(store::list_synced, all);
      std::set<std::string> active;
      for (const store::Synced& synced : listed ? *listed : std::vector<store::Synced>()) {
        active.insert(synced.id);
        std::shared_ptr<Link>& link = links_[synced.id];
        if (!link) link = std::make_shared<Link>();
        link->behind = synced.behind;
        const auto now = Clock::now();
        if (link->working || now < link->next_try || (!synced.behind && now < link->next_look))
          continue;
        link->working = true;
        facilities_.loop.spawn(attend(link, synced));
      }
      std::erase_if(links_, [&](const auto& entry) {
        return !entry.second->working && !active.contains(entry.first);
      });
    }
    if (!has_news_) co_await woken_.wait(tick);
  }
}

Task<> Sync::attend(std::shared_ptr<Link> link, store::Synced synced) {
  const auto began = Clock::now();
  const Status outcome = co_await link->catch_up(facilities_, synced);
  const int before = link->failures;
  link->failures = outcome ? 0 : before + 1;
  link->error = outcome ? "" : printable(outcome.error().message);
  // It takes half of the time at most, however busy the sandbox is.
  Clock::duration pause = std::min<Clock::duration>(Clock::now() - began, look_interval);
  if (!outcome) {
    link->remote = Remote();
    pause = std::min<Duration>(tick * (1U << std::min<unsigned>(before, 6)), max_backoff);
  }
  link->next_try = Clock::now() + pause;
  if ((before == 0) != (link->failures == 0)) {
    const store::Timeline timeline(facilities_.store, synced.id);
    events::Entry event = events::sync_recovered();
    if (!outcome) {
      event = events::sync_failed({.why = link->error});
      log_line(fmt::format("cannot sync {}: {}", synced.id, link->error));
    }
    co_await store::record_quietly(timeline, event);
  }
  link->release();
}

Task<std::shared_ptr<Sync::Link>> Sync::claim(std::string id) {
  for (;;) {
    std::shared_ptr<Link>& slot = links_[id];
    if (!slot) slot = std::make_shared<Link>();
    std::shared_ptr<Link> link = slot;
    if (!std::exchange(link->working, true)) co_return link;
    if (link->patience.is_over()) co_return nullptr;
    co_await link->rested.wait(tick);
  }
}

Task<Status> Sync::flush(std::string id) {
  const std::shared_ptr<Link> link = co_await claim(id);
  const Error silence = fail("the storage server does not answer");
  if (!link) co_return silence;
  const auto found = co_await facilities_.store.call(store::list_synced, id);
  if (!found || found->empty()) {
    link->release();
    if (!found) co_return found.error();
    co_return done;
  }
  facilities_.loop.spawn(attend(link, found->front()));
  while (link->working) {
    if (link->patience.is_over()) co_return silence;
    co_await link->rested.wait(tick);
  }
  if (link->failures == 0) co_return done;
  co_return fail("{}", link->error);
}

Task<Result<contract::SyncState>> Sync::status(store::SandboxRecord record) {
  CO_ASSIGN(const auto found, co_await facilities_.store.call(store::list_synced, record.id));
  if (found.empty())
    co_return fail(Fault::Conflict, "{} has not run with storage.sync", record.name);
  CO_ASSIGN(const s3::ObjectName prefix,
            s3::ObjectStore(facilities_).sandbox_prefix(record.owner, record.id));
  contract::SyncState shown{.url = prefix.url(), .current = !found[0].behind};
  if (found[0].checkpoint > 0) shown.checkpoint = fmt::format("c{}", found[0].checkpoint);
  if (const auto link = links_.find(record.id); link != links_.end() && link->second->failures > 0)
    shown.error = link->second->error;
  co_return shown;
}

}  // namespace paddock::transfer
