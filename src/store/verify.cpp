#include "store/verify.h"

#include <algorithm>
#include <set>

#include "base/crypto.h"
#include "contract/events/model.h"
#include "contract/events/sandbox.h"
#include "store/blobs.h"
#include "store/envelopes.h"
#include "store/restores.h"
#include "store/timeline.h"
#include "store/tombstones.h"

namespace paddock::store {
namespace {

constexpr size_t max_findings_per_timeline = 100;

// Of an llm.turn event's members only the hash has to be there.
bool agrees(const Json& payload, const events::LlmTurn& stored) {
  events::LlmTurn said = stored;
  said.hash.clear();
  return contract::read_fields(payload, said.fields(), contract::Sender::Daemon) &&
         said.hash == stored.hash && said.model == stored.model &&
         said.stop_reason == stored.stop_reason && said.input_tokens == stored.input_tokens &&
         said.output_tokens == stored.output_tokens;
}

using Totals = contract::AuditReport;

// What is known of a timeline from outside it.
struct Subject {
  std::multimap<std::int64_t, std::string> heads;  // seq -> chain
  std::vector<std::int64_t> forged;
  bool anothers = false;
};

class Check {
 public:
  Check(Database& database, std::string id, const Subject& subject, Totals& totals)
      : database_(database), id_(std::move(id)), subject_(subject), totals_(totals) {}

  Status run() {
    totals_.heads += std::ssize(subject_.heads);
    if (!subject_.anothers) {
      TRY(read_accounts());
      TRY(database_.query(
          "SELECT seq, time, kind, salt, payload, digest, chain, payload IS NULL, id FROM events "
          "WHERE sandbox = ? ORDER BY seq",
          {id_}, [&](const Row& row) { check_event(row); }));
    }
    for (const std::int64_t seq : subject_.forged)
      find(seq, "bad_signature", "a head for this event is not signed by the key");
    if (last_ == 0) {
      find(1, "timeline_removed", "the whole timeline is missing");
      return done;
    }
    const std::int64_t signed_to = subject_.heads.empty() ? 0 : subject_.heads.rbegin()->first;
    totals_.unsigned_events += std::max<std::int64_t>(0, last_ - signed_to);
    if (signed_to > last_) {
      find(
          last_ + 1, "cut",
          fmt::format("the timeline ends before it, but a head was signed at event {}", signed_to));
    }
    if (!listed_ && removed_ == 0)
      find(last_, "sandbox_missing", "the sandbox is gone, and no event says that it was removed");
    if (listed_ && removed_ != 0)
      find(removed_, "not_removed", "it says that the sandbox was removed, but that is still here");
    return check_turns();
  }

 private:
  // What an llm.turn event says of its turn.
  struct Claim {
    std::int64_t seq = 0;
    Json payload;
  };

  void find(std::int64_t event, std::string_view problem, std::string_view message) {
    if (++found_ > max_findings_per_timeline) return;
    totals_.findings.push_back({.sandbox = printable(id_),
                                .name = contract::unless_empty(listed_ ? printable(name_) : ""),
                                .event = event,
                                .problem = std::string(problem),
                                .message = std::string(message)});
  }

  // The events that account for tombstones. They are themselves checked with all the others.
  Status read_accounts() {
    listed_ = id_ == daemon_timeline;
    TRY(database_.query("SELECT name FROM sandboxes WHERE id = ?", {id_}, [&](const Row& row) {
      listed_ = true;
      name_ = row.text(0);
    }));
    return database_.query(
        "SELECT seq, kind, payload FROM events WHERE sandbox = ? AND kind IN "
        "(?, ?, ?) ORDER BY seq",
        {id_, events::sandbox_removed.name, events::history_forgotten.name,
         events::audit_expired.name},
        [&](const Row& row) {
          if (row.text(1) == events::sandbox_removed.name) {
            removed_ = row.number(0);
          } else if (row.text(1) == events::history_forgotten.name) {
            forgotten_ = row.number(0);
          } else if (const auto payload = parse_json(row.text(2))) {
            if (const auto expiry = contract::decode<events::AuditExpired>(*payload))
              expired_ = std::max(expired_, std::min(expiry->through, row.number(0)));
          }
        });
  }

  void check_event(const Row& row) {
    const std::int64_t seq = row.number(0);
    const std::string kind = row.text(2);
    const std::string chain = row.text(6);
    const std::string facts = fmt::format("{}\n{}\n{}\n{}\n", id_, seq, row.number(1), kind);
    ++totals_.events;
    if (seq <= last_) {
      find(seq, "inserted", "it has no place in the timeline");
      return;
    }
    if (seq - 1 > last_) {
      find(last_ + 1, "removed",
           seq - 2 == last_ ? "it is missing"
                            : fmt::format("it is missing, as are all up to {}", seq - 1));
    } else if (sha256({previous_, facts, row.text(5)}) != chain) {
      find(seq, "broken_chain", "its time, kind or digest was changed, or it was moved");
    } else if (row.number(8) < last_row_) {
      find(seq, "reordered", "it is stored ahead of the event before it");
    }
    check_payload(row, seq, kind);
    for (auto [head, end] = subject_.heads.equal_range(seq); head != end; ++head) {
      if (head->second != hex(chain) && !std::exchange(rewritten_, true))
        find(seq, "rewritten", "the chain up to it is not the one that was signed");
    }
    last_ = seq;
    last_row_ = row.number(8);
    previous_ = chain;
  }

  void check_payload(const Row& row, std::int64_t seq, const std::string& kind) {
    if (row.number(7) != 0) {
      ++totals_.tombstones;
      const bool accounted = seq <= removed_ || (seq < forgotten_ && may_drop(Drop::Text, kind)) ||
                             (seq <= expired_ && may_drop(Drop::Old, kind));
      if (!accounted) find(seq, "dropped", "its payload is gone, and no event accounts for that");
      return;
    }
    const std::string salt = row.text(3);
    const std::string text = row.text(4);
    // With a salt of any length, bytes could move between it and the payload.
    if (salt.size() != salt_bytes || sha256({salt, text}) != row.text(5)) {
      find(seq, "edited", "its payload was changed");
    } else if (kind == events::llm_turn.name) {
      if (auto payload = parse_json(text)) {
        if (const auto said = contract::decode<events::LlmTurn>(*payload))
          claims_[said->turn] = {seq, std::move(*payload)};
      }
    }
  }

  Status check_turns() {
    Status outcome = done;
    TRY(database_.query(
        "SELECT number, reply, request, reply_messages, model, stop_reason, input_tokens, "
        "output_tokens, (SELECT wire_hash FROM messages WHERE id = reply), envelope, messages_at "
        "FROM turns "
        "WHERE sandbox = ? ORDER BY number",
        {id_}, [&](const Row& row) {
          if (outcome) outcome = check_turn(row);
        }));
    for (const auto& [turn, claim] : claims_) {
      if (claim.seq > forgotten_ && claim.seq > removed_)
        find(claim.seq, "turn_removed", fmt::format("its turn, {}, is missing", turn));
    }
    return outcome;
  }

  Status check_turn(const Row& row) {
    ++totals_.turns;
    const std::int64_t turn = row.number(0);
    const auto entry = claims_.extract(turn);
    if (!entry) {
      find(last_, "turn_unrecorded", fmt::format("no sound event up to it records turn {}", turn));
      return done;
    }
    const Claim& claim = entry.mapped();
    const events::LlmTurn stored{.turn = turn,
                                 .model = row.text(4),
                                 .stop_reason = row.text(5),
                                 .input_tokens = row.number(6),
                                 .output_tokens = row.number(7),
                                 .hash = hex(row.text(8))};
    ASSIGN(const bool sound, check_messages(row.maybe_number(1)));
    MaybeNumber request = row.maybe_number(1);
    for (std::int64_t n = std::min<std::int64_t>(row.number(3), std::ssize(parents_));
         n > 0 && request; --n) {
      request = parents_[*request];
    }
    if (!sound || request != row.maybe_number(2) || !agrees(claim.payload, stored) ||
        !has_envelope(claim, row.number(9), row.number(10))) {
      find(claim.seq, "turn_edited", fmt::format("turn {} or a message of it was changed", turn));
    }
    return done;
  }

  // An event of an earlier release says nothing of it.
  bool has_envelope(const Claim& claim, std::int64_t blob, std::int64_t messages_at) {
    const std::string said = text_of(claim.payload, "envelope_hash");
    if (said.empty()) return true;
    const auto stored = envelopes_.of(database_, blob, messages_at);
    return stored && *stored == said;
  }

  // Climbs to the first message that an earlier turn has had, so each is hashed once.
  Result<bool> check_messages(MaybeNumber message) {
    bool sound = true;
    while (message && !parents_.contains(*message)) {
      MaybeNumber& parent = parents_[*message];
      std::int64_t body = 0;
      std::string own;
      std::string above(32, '\0');
      TRY(
          database_.query("SELECT own.parent, own.body, own.wire_hash, above.wire_hash "
                          "FROM messages own LEFT JOIN messages above ON above.id = own.parent "
                          "WHERE own.id = ?",
                          {message}, [&](const Row& row) {
                            parent = row.maybe_number(0);
                            body = row.number(1);
                            own = row.text(2);
                            if (parent) above = row.text(3);
                          }));
      const auto bytes = get_blob(database_, body);
      sound = sound && bytes && sha256({above, *bytes}) == own;
      message = parent;
    }
    return sound;
  }

  Database& database_;
  std::string id_;
  const Subject& subject_;
  Totals& totals_;
  bool listed_ = false;
  std::string name_;
  std::int64_t removed_ = 0;
  std::int64_t forgotten_ = 0;
  std::int64_t expired_ = 0;
  std::int64_t last_ = 0;
  std::int64_t last_row_ = 0;
  std::string previous_ = std::string(32, '\0');
  bool rewritten_ = false;
  size_t found_ = 0;
  std::map<std::int64_t, Claim> claims_;
  std::map<std::int64_t, MaybeNumber> parents_;
  EnvelopeHashes envelopes_;
};

// Every timeline that the database or a head speaks of, so that none escapes by being deleted.
Result<std::map<std::string, Subject>> find_subjects(Database& database,
                                                     const Verification& wanted) {
  std::map<std::string, Subject> subjects;
  std::set<std::string> others;
  std::string named = wanted.sandbox;
  size_t matches = 0;
  const auto is_own = [&](const std::string& owner) {
    return wanted.owner.value_or(owner) == owner;
  };
  TRY(database.query(
      "SELECT id, owner, name FROM sandboxes UNION ALL SELECT sandbox, owner, '' FROM timelines "
      "UNION ALL SELECT DISTINCT sandbox, NULL, '' FROM events "
      "WHERE sandbox NOT IN (SELECT sandbox FROM timelines UNION SELECT id FROM sandboxes)",
      {}, [&](const Row& row) {
        if (!is_own(row.text(1))) {
          others.insert(row.text(0));
          return;
        }
        subjects.try_emplace(row.text(0));
        if (wanted.sandbox.empty() || row.text(2) != wanted.sandbox) return;
        named = row.text(0);
        ++matches;
      }));
  const auto subject_of = [&](const Head& head) -> Subject& {
    const auto [entry, is_new] = subjects.try_emplace(head.sandbox);
    if (is_new) entry->second.anothers = others.contains(head.sandbox);
    return entry->second;
  };
  for (const Head& head : wanted.heads.signed_ones) {
    if (is_own(head.owner)) subject_of(head).heads.emplace(head.seq, head.chain);
  }
  for (const Head& head : wanted.heads.forged) {
    if (is_own(head.owner)) subject_of(head).forged.push_back(head.seq);
  }
  if (named.empty()) return subjects;
  if (matches > 1)
    return fail(Fault::Invalid, "several callers have a {}; give its id", wanted.sandbox);
  std::erase_if(subjects, [&](const auto& entry) { return entry.first != named; });
  if (!subjects.empty()) return subjects;
  return fail(Fault::NotFound, "no sandbox is called \"{}\"; a removed one goes by its id",
              printable(shorten(named, 80)));
}

// Takes out the heads of events that a restore has lost, and reports each restore.
Status allow_for_restores(Database& database, Verification& wanted, Totals& totals) {
  if (!wanted.heads.signer) return done;
  ASSIGN(const auto restores, find_restores(database, *wanted.heads.signer));
  std::vector<Head>& heads = wanted.heads.signed_ones;
  std::erase_if(heads,
                [&](const Head& head) { return wanted.owner.value_or(head.owner) != head.owner; });
  for (const Restore& restore : restores) {
    const size_t lost = std::erase_if(heads, std::bind_front(&Restore::has_lost, &restore));
    if (restore.is_sound) {
      totals.restores.push_back(
          {restore.backup_time, restore.time, static_cast<std::int64_t>(lost)});
    } else {
      totals.findings.push_back(
          {.sandbox = daemon_timeline,
           .event = restore.seq,
           .problem = "bad_restore",
           .message = "the key did not sign this restore, or what it restored has been changed"});
    }
  }
  return done;
}

}  // namespace

Result<std::string> first_finding(Database& database, const std::string& sandbox) {
  Totals totals;
  const Subject subject;
  TRY(Check(database, sandbox, subject, totals).run());
  if (totals.findings.empty()) return std::string();
  const contract::Finding& first = totals.findings.front();
  return fmt::format("event {}: {}", first.event, first.message);
}

Result<contract::AuditReport> verify_timelines(const std::string& path, Verification wanted) {
  const auto opened = Database::open("file:" + percent_encode(path));
  if (!opened) return opened.error().within(path);
  Database* database = opened->get();
  Totals totals;
  TRY(allow_for_restores(*database, wanted, totals));
  ASSIGN(const auto subjects, find_subjects(*database, wanted));
  for (const auto& [id, subject] : subjects) {
    // One snapshot for each timeline, so that the write-ahead log can be emptied in between.
    TRY(database->execute("BEGIN"));
    TRY(Check(*database, id, subject, totals).run());
    TRY(database->execute("COMMIT"));
  }
  totals.timelines = std::ssize(subjects);
  return totals;
}

}  // namespace paddock::store
