#include "transfer/sync.h"

#include <algorithm>
#include <functional>

#include "base/crypto.h"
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
constexpr int max_failures = 15;  // failures in a row, after which an idle daemon may leave

// A replay sends nothing anywhere.
bool is_synced(const Sandbox& sandbox) {
  return sandbox.profile.storage.sync && !sandbox.is_replay();
}

// What is known to be in object storage.
struct Remote {
  std::string url;
  SyncHead head;
  Sent sent;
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

// Old pieces hold what has been forgotten. With `afresh`, the copy is packed from nothing and every
// other piece is deleted, also one that a sync sent and then never named.
// After a failure `remote` is worth nothing.
Task<Result<store::Position>> upload(const Facilities& facilities, const Sandbox& sandbox,
                                     Remote& remote, bool afresh) {
  const store::SandboxRecord& record = sandbox;
  s3::ObjectStore storage(facilities);
  CO_ASSIGN(const s3::ObjectName prefix, storage.sandbox_prefix(record.owner, record.id));
  const s3::ObjectName folder = sync_folder(prefix);
  const auto named = [&](const std::string& name) {
    return s3::ObjectName{folder.bucket, folder.key + name};
  };
  if (afresh) {
    remote = Remote();
    remote.url = prefix.url();
  } else if (remote.url != prefix.url()) {
    const auto head = co_await fetch_sync_head(facilities, folder);
    if (!head && head.error().kind != Fault::NotFound && head.error().kind != Fault::Invalid)
      co_return head.error();
    remote = Remote();
    remote.url = prefix.url();
    if (head) remote.head = *head;
    remote.sent.checkpoint = remote.head.checkpoint;
  }
  Strings former = remote.head.rows;
  if (afresh) {
    CO_ASSIGN(former, co_await storage.list(folder));
    std::erase_if(former, std::not_fn(is_piece_name));
  }
  CO_ASSIGN(const auto content, co_await facilities.checkpoints.content_of(record.owner));
  const auto pack = [&] { return prepare(facilities.state, *content, sandbox, remote, former); };
  CO_ASSIGN(const Batch batch, co_await facilities.checkpoints.workers().run(pack));
  for (const Batch::Piece& piece : batch.pieces) {
    const auto read = [&] { return read_part(batch.file.get(), piece.offset, piece.size); };
    CO_ASSIGN(std::string bytes, co_await facilities.workers.run(read));
    const s3::ObjectName name = named(piece.name);
    CO_TRY(co_await storage.put(name, std::move(bytes)));
  }
  const s3::ObjectName head = named("head");
  CO_TRY(co_await storage.put(head, batch.head.encode()));
  remote.head = batch.head;
  std::set<std::string> needed(batch.head.rows.begin(), batch.head.rows.end());
  needed.insert(batch.head.objects.begin(), batch.head.objects.end());
  for (const std::string& piece : former) {
    if (needed.contains(piece)) continue;
    const s3::ObjectName name = named(piece);
    const Status removed = co_await storage.remove(name);
    if (afresh && !removed) co_return removed.error();
  }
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
  bool working = false;
  Signal rested;
  bool behind = false;
  int failures = 0;
  std::string error;
  Clock::time_point next_try;
  Clock::time_point next_look = Clock::now() + look_interval;

  void release() {
    working = false;
    rested.notify();
  }

  Task<Status> catch_up(const Facilities& facilities, const store::Synced& synced) {
    // Before the record, whose command is forgotten ahead of that event.
    CO_ASSIGN(const store::MaybeNumber forgotten,
              co_await facilities.store.call(store::forgotten_since_sync, synced.id));
    CO_ASSIGN(const auto record, co_await facilities.store.call(store::load_sandbox, synced.id));
    CO_ASSIGN(const Sandbox sandbox, Sandbox::from(record));
    if (!is_synced(sandbox))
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
              co_await upload(facilities, sandbox, remote, forgotten.has_value()));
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
    if (is_synced(sandbox)) facilities_.loop.spawn(enrol(sandbox.id));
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
    co_await link->rested.wait();
  }
}

Task<> Sync::finish(store::SandboxRecord record) {
  const std::shared_ptr<Link> link = co_await claim(record.id);
  link->next_look = Clock::time_point::max();
  const store::Synced synced{record.id, record.owner, false, true, 1};
  co_await attend(link, synced);
}

Task<Status> Sync::flush(std::string id) {
  const std::shared_ptr<Link> link = co_await claim(id);
  const auto found = co_await facilities_.store.call(store::list_synced, id);
  if (!found || found->empty()) {
    link->release();
    if (!found) co_return found.error();
    co_return done;
  }
  co_await attend(link, found->front());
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
