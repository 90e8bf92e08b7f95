#include "store/transfer.h"

#include <zstd.h>

#include <algorithm>
#include <cctype>

#include "base/crypto.h"
#include "base/log.h"
#include "base/units.h"
#include "contract/events/sandbox.h"
#include "store/blobs.h"
#include "store/timeline.h"
#include "store/transfer_tables.h"
#include "store/verify.h"

namespace paddock::store {
namespace {

constexpr std::int64_t max_number = std::int64_t{1} << 60U;
constexpr std::int64_t max_rows = 2'000'000;
constexpr std::uint64_t max_text_bytes = 256 * mib;
constexpr std::int64_t max_clock_lead = 86'400'000;

void append_number(std::string& row, std::uint64_t number) {
  for (unsigned shift = 64; shift > 0; shift -= 8) row += static_cast<char>(number >> (shift - 8));
}

Result<std::int64_t> take_number(std::string_view& row) {
  if (row.size() < 8) return fail("a row is cut short");
  std::uint64_t number = 0;
  for (const char byte : row.substr(0, 8)) number = number << 8U | static_cast<unsigned char>(byte);
  row.remove_prefix(8);
  if (number > max_number) return fail("a number is negative or too large");
  return static_cast<std::int64_t>(number);
}

std::string encode(const MovingTable& table, const Row& row) {
  std::string encoded(1, table.letter);
  for (int column = 0; column < std::ssize(table.fields); ++column) {
    const MaybeNumber number = row.maybe_number(column);
    if (!number) {
      encoded += 'n';
    } else if (std::string_view("tTbB").find(table.fields[column]) == std::string_view::npos) {
      encoded += 'i';
      append_number(encoded, *number);
    } else {
      const std::string text = row.text(column);
      encoded += 's';
      append_number(encoded, text.size());
      encoded += text;
    }
  }
  return encoded;
}

std::int64_t number_in(const Value& value) {
  return std::get<MaybeNumber>(value).value_or(0);
}

std::string_view text_in(const Value& value) {
  if (const auto* bytes = std::get_if<Bytes>(&value)) return bytes->data;
  const auto* text = std::get_if<std::string_view>(&value);
  return text != nullptr ? *text : "";
}

bool is_kind(std::string_view text) {
  return text.size() <= 64 && is_word(text, "._");
}

// Puts rows in, within the caller's transaction. Blobs and messages get new ids, and a row can name
// only those that came before it.
class Importer {
 public:
  // With a budget, every text is also unpacked and checked.
  Importer(Database& database, const Arrival& arrival, MaybeNumber budget)
      : database_(database),
        arrival_(arrival),
        id_(arrival.record.id),
        thorough_(budget.has_value()),
        budget_(budget.value_or(0)) {}

  Status run() {
    const SandboxRecord& record = arrival_.record;
    TRY(insert_sandbox(database_, record));
    TRY(arrival_.rows([this](std::string_view row) { return add(row); }));
    if (events_ == 0) return fail("it has no timeline");
    for (const char* sql :
         {"INSERT INTO unindexed SELECT sandbox, number FROM turns WHERE sandbox = ?1",
          "INSERT INTO spending SELECT ?1, -1, CAST(min(total(turns), 1 << 60) AS INTEGER), "
          "CAST(min(total(input_tokens + output_tokens + cache_read_tokens + cache_write_tokens), "
          "1 << 60) AS INTEGER), CAST(min(total(cost), 1 << 60) AS INTEGER) FROM charges "
          "WHERE sandbox = ?1 ON CONFLICT DO UPDATE SET turns = max(turns, excluded.turns), "
          "tokens = max(tokens, excluded.tokens), cost = max(cost, excluded.cost)",
          // A run that was under way ends here.
          "INSERT INTO checkpoints SELECT sandbox, number + 1, 'end', turn, time, tree, state, 0, "
          "'', repository, left_out, '' "
          "FROM checkpoints WHERE sandbox = ?1 AND 'start' = (SELECT kind FROM checkpoints WHERE "
          "sandbox = ?1 AND kind IN ('start', 'end') ORDER BY number DESC LIMIT 1) "
          "ORDER BY number DESC LIMIT 1"}) {
      TRY(database_.execute(sql, {id_}));
    }
    return append_event(database_, id_,
                        events::sandbox_imported({.name = record.name,
                                                  .project = record.project,
                                                  .from = arrival_.source,
                                                  .former_id = arrival_.former_id,
                                                  .events = events_,
                                                  .former_chain = hex(former_chain_)}));
  }

 private:
  Result<Value> take_field(char field, std::string_view& row) const {
    const char kind = static_cast<char>(std::tolower(field));
    const bool is_text = kind == 't' || kind == 'b';
    const char tag = row.empty() ? '\0' : row[0];
    const bool is_null = tag == 'n' && kind != field;
    if (!is_null && tag != (is_text ? 's' : 'i'))
      return fail("a row has a field of the wrong type");
    row.remove_prefix(1);
    if (is_null) return Value(MaybeNumber());
    ASSIGN(const std::int64_t number, take_number(row));
    if (kind == 'n') return Value(MaybeNumber(number));
    if (!is_text) {
      const auto& ids = kind == 'l' ? blobs_ : messages_;
      const auto found = ids.find(number);
      if (found == ids.end()) return fail("a row names a message that it does not carry");
      return Value(MaybeNumber(found->second));
    }
    if (number > std::ssize(row)) return fail("a row is cut short");
    const std::string_view text = row.substr(0, number);
    row.remove_prefix(number);
    return kind == 't' ? Value(text) : Value(Bytes{text});
  }

  Status add(std::string_view row) {
    if (++rows_ > max_rows) return fail(Fault::TooLarge, "it has more than {} rows", max_rows);
    const auto tables = moving_tables();
    const auto table = std::ranges::find(tables, row.empty() ? '\0' : row[0], &MovingTable::letter);
    if (table == tables.end()) return fail("it has a row of an unknown kind");
    row.remove_prefix(1);
    std::vector<Value> values{Value(std::string_view(id_))};
    for (const char field : table->fields) {
      ASSIGN(const Value value, take_field(field, row));
      values.push_back(value);
    }
    if (!row.empty()) return fail("a row has too many fields");
    const char letter = table->letter;
    if (letter == 'e') TRY(rechain(values));
    if (letter == 'c' && (!is_kind(text_in(values[12])) || text_in(values[12]) == "reserved"))
      return fail("a charge is of an unknown kind");
    if (letter == 'k' && !is_kind(text_in(values[2])))
      return fail("a checkpoint is of an unknown kind");
    ASSIGN(const MaybeNumber made, table->insert(database_, values));
    if (letter != 'l' && letter != 'm') return done;
    if (!(letter == 'l' ? blobs_ : messages_)
             .emplace(number_in(values[1]), made.value_or(0))
             .second)
      return fail("two messages have the same id");
    if (!thorough_) return done;
    return letter == 'l' ? check_blob(made.value_or(0), values) : check_message(values);
  }

  // The chain covers the sandbox's id, so it is checked under the old one and made anew.
  Status rechain(std::vector<Value>& event) {
    const std::int64_t time = number_in(event[2]);
    const std::string_view kind = text_in(event[3]);
    const auto link = [&](const std::string& previous, const std::string& id) {
      return sha256(
          {previous, fmt::format("{}\n{}\n{}\n{}\n", id, events_, time, kind), text_in(event[6])});
    };
    ++events_;
    former_chain_ = link(former_chain_, arrival_.former_id);
    if (number_in(event[1]) != events_ || former_chain_ != text_in(event[7]) || !is_kind(kind))
      return fail("its timeline is broken at event {}", events_);
    if (time > now_ms() + max_clock_lead) return fail("its event {} lies in the future", events_);
    if (thorough_ && std::holds_alternative<std::string_view>(event[5])) {
      // Feeds and sinks pass a payload on as it is.
      const std::string_view text = text_in(event[5]);
      const auto payload = parse_json(text);
      if (!payload || !payload->is_object() || text.find_first_of("\r\n") != std::string_view::npos)
        return fail("its event {} is no JSON object", events_);
    }
    chain_ = link(chain_, id_);
    event[7] = Bytes{chain_};
    return done;
  }

  Result<std::string> unpack(std::int64_t blob) {
    budget_ -= costs_[blob];
    if (budget_ < 0)
      return fail(Fault::TooLarge, "its messages come to more than checkpoints.max_size allows");
    return get_blob(database_, blob);
  }

  Status check_blob(std::int64_t id, const std::vector<Value>& blob) {
    const std::string_view frame = text_in(blob[4]);
    const std::uint64_t size = ZSTD_getFrameContentSize(frame.data(), frame.size());
    if (size > max_text_bytes)
      return fail(Fault::TooLarge, "a message is too large, or is not zstd");
    costs_[id] = static_cast<std::int64_t>(size) + costs_[number_in(blob[3])];
    TRY(unpack(id));
    return done;
  }

  Status check_message(const std::vector<Value>& message) {
    std::string above(32, '\0');
    TRY(database_.query("SELECT wire_hash FROM messages WHERE id = ?", {message[2]},
                        [&](const Row& row) { above = row.text(0); }));
    ASSIGN(const std::string body, unpack(number_in(message[5])));
    if (sha256({above, body}) != text_in(message[3]))
      return fail("a message does not match its hash");
    return done;
  }

  Database& database_;
  const Arrival& arrival_;
  const std::string& id_;
  bool thorough_;
  std::int64_t budget_;
  std::int64_t rows_ = 0;
  std::int64_t events_ = 0;
  std::map<std::int64_t, std::int64_t> blobs_;
  std::map<std::int64_t, std::int64_t> messages_;
  std::map<std::int64_t, std::int64_t> costs_;  // the bytes of a blob and its bases
  std::string former_chain_ = std::string(32, '\0');
  std::string chain_ = former_chain_;
};

}  // namespace

Result<Departure> export_rows(Database& database, const std::string& sandbox, const RowSink& sink) {
  TRY(database.execute("BEGIN"));
  const Cleanup ended([&] { ignore(database.execute("COMMIT")); });
  Departure departure;
  ASSIGN(departure.checkpoints, list_checkpoints(database, sandbox));
  if (departure.checkpoints.empty()) return fail(Fault::NotFound, "the sandbox has been removed");
  ASSIGN(const MaybeNumber seq,
         database.number("SELECT max(seq) FROM events WHERE sandbox = ?", {sandbox}));
  departure.position = {seq.value_or(0), departure.checkpoints.back().number};
  for (const MovingTable& table : moving_tables()) {
    Status outcome = done;
    TRY(database.query(table.select, {sandbox}, [&](const Row& row) {
      if (outcome) outcome = sink(encode(table, row));
    }));
    if (!outcome) return outcome.error();
  }
  return departure;
}

Result<std::vector<Checkpoint>> rehearse_import(Database& scratch, const Arrival& arrival,
                                                std::int64_t max_bytes) {
  const std::string& id = arrival.record.id;
  TRY(scratch.transaction(Durability::ProcessCrash,
                          [&] { return Importer(scratch, arrival, max_bytes).run(); }));
  ASSIGN(const MaybeNumber astray,
         scratch.number("SELECT 1 FROM turns LEFT JOIN histories USING (sandbox) WHERE "
                        "number NOT BETWEEN 1 AND ifnull(turns, 0) OR parent >= number OR "
                        "thread > threads OR reply_messages < 1 LIMIT 1"));
  if (astray) return fail("its turns are out of order");
  // Reading a turn climbs through this many messages.
  ASSIGN(const MaybeNumber steps,
         scratch.number("SELECT total(new_messages + reply_messages) FROM turns"));
  if (steps > 10 * max_rows) return fail(Fault::TooLarge, "its turns have too many messages");
  ASSIGN(const std::string finding, first_finding(scratch, id));
  if (!finding.empty()) return fail("its timeline does not verify: {}", finding);
  ASSIGN(auto checkpoints, list_checkpoints(scratch, id));
  if (checkpoints.empty()) return fail("it has no checkpoint");
  return checkpoints;
}

Status check_room(Database& database, const Arrival& arrival) {
  const SandboxRecord& record = arrival.record;
  ASSIGN(const MaybeNumber taken,
         database.number("SELECT 1 FROM sandboxes WHERE owner = ? AND name = ?",
                         {record.owner, record.name}));
  if (taken)
    return fail(Fault::Conflict, "a sandbox called {} exists; give another name with -n",
                record.name);
  return check_quota(database, record.owner, arrival.quota);
}

Status import_rows(Database& database, const Arrival& arrival) {
  return database.transaction(Durability::PowerLoss, [&]() -> Status {
    TRY(check_room(database, arrival));
    return Importer(database, arrival, std::nullopt).run();
  });
}

}  // namespace paddock::store
