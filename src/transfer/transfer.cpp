#include "transfer/transfer.h"

#include "base/files.h"
#include "base/spool.h"
#include "checkpoints/checkpoints.h"
#include "config/daemon_config.h"
#include "contract/events/sandbox.h"
#include "store/sandboxes.h"
#include "store/timeline.h"
#include "workspace/manifest.h"

namespace paddock::transfer {
namespace {

// A sync sends each table's last piece again, so those are small.
constexpr size_t rows_piece_bytes = 256 * kib;
constexpr size_t objects_piece_bytes = 8 * mib;

}  // namespace

Result<s3::ObjectName> reachable_object(const Facilities& facilities, const std::string& owner,
                                        const std::string& url) {
  ASSIGN(s3::ObjectName name, s3::ObjectName::parse(url));
  ASSIGN(const s3::ObjectName own, s3::ObjectStore(facilities).owner_prefix(owner));

  if (facilities.config.is_service() &&
      (name.bucket != own.bucket || !name.key.starts_with(own.key)))
    return fail(Fault::Denied, "{} reaches only what is under {}", owner, own.url());
  return name;
}

Label label_of(const Sandbox& sandbox) {
  const store::SandboxRecord& record = sandbox;
  const JailFacts& facts = record.jail;
  Strings steps;
  if (is_within(facts.folder, record.project))
    steps = split(facts.folder.substr(record.project.size()), "/");
  return {record.id,
          record.name,
          facts.arguments,
          contains(steps, "..") ? "" : join(steps, "/"),
          record.project,
          sandbox.settings.home,
          facts.forgotten_program};
}

Result<store::Position> pack_sandbox(const StateFolder& state, workspace::ContentStore& content,
                                     const std::string& id, Sent& sent, const PieceSink& sink) {
  const workspace::ContentStore::Lease lease = content.lease();
  ASSIGN(const auto database, store::Database::open("file:" + percent_encode(state.database())));
  Packer rows(rows_piece, rows_piece_bytes, sink);
  char table = 0;
  const auto add_row = [&](std::string_view row) -> Status {
    if (std::exchange(table, row[0]) != row[0]) TRY(rows.flush());
    return rows.add(row);
  };
  ASSIGN(const store::Departure departure, store::export_rows(*database, id, add_row));
  // Asked afterwards, so that rows from the middle of a removal never replace a synced copy.
  ASSIGN(const store::SandboxRecord record, store::load_sandbox(*database, id));
  if (record.settings.unfilled) return fail(Fault::Conflict, "{} is not whole", record.name);
  TRY(rows.flush());

  Packer objects(objects_piece, objects_piece_bytes, sink);
  for (const store::Checkpoint& checkpoint : departure.checkpoints) {
    const auto add_object = [&](const workspace::Hash& hash) -> Status {
      if (checkpoint.number <= sent.checkpoint) return done;
      ASSIGN(const std::string bytes, content.get(hash));
      return objects.add(bytes);
    };
    TRY(workspace::visit_objects(content, checkpoint.tree, sent.objects, add_object));
    TRY(workspace::visit_objects(content, checkpoint.state, sent.objects, add_object));
  }
  TRY(objects.flush());
  sent.checkpoint = departure.position.checkpoint;
  return departure.position;
}

Task<Result<Fd>> export_sandbox(const Facilities& facilities, Sandbox sandbox,
                                events::SandboxExported event) {
  const store::SandboxRecord& record = sandbox;
  if (!checkpoints::Checkpoints::covers(sandbox))
    co_return fail(Fault::Conflict, "{} keeps no checkpoints, so it cannot be exported",
                   record.name);
  const std::string kind = "export";
  CO_TRY(co_await facilities.checkpoints.take(sandbox, kind));
  store::Timeline timeline(facilities.store, record.id);
  CO_TRY(co_await timeline.record(events::sandbox_exported(event)));
  CO_ASSIGN(const auto content, co_await facilities.checkpoints.content_of(record.owner));
  const auto work = [&]() -> Result<Fd> {
    ASSIGN(Fd file, make_spool(facilities.state.transfers()));
    ArchiveWriter writer(file.get());
    TRY(writer.begin(label_of(sandbox)));
    Sent nothing;
    TRY(pack_sandbox(facilities.state, *content, record.id, nothing,
                     [&](char type, const std::string& piece) { return writer.add(type, piece); }));
    TRY(writer.end());
    return file;
  };
  co_return co_await facilities.checkpoints.workers().run(work);
}

}  // namespace paddock::transfer
