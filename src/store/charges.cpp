#include "store/charges.h"

#include "base/log.h"

namespace paddock::store {
namespace {

constexpr std::int64_t whole_life = -1;

std::int64_t flag(bool value) {
  return value ? 1 : 0;
}

Result<Amount> spent_by(Database& database, const std::string& subject, std::int64_t day) {
  Amount spent;
  TRY(database.query(
      "SELECT turns, tokens, cost FROM spending WHERE subject = ? AND day = ?", {subject, day},
      [&](const Row& row) { spent = {row.number(0), row.number(1), row.number(2)}; }));
  return spent;
}

// A call that began yesterday still holds its caller up today.
Status add_reserved(Database& database, const std::string& owner, const std::string& sandbox,
                    Account& account) {
  return database.query(
      "SELECT id FROM charges INDEXED BY charges_reserved "
      "WHERE kind = 'reserved' AND owner = ?1 AND (?2 = '' OR sandbox = ?2)",
      {owner, sandbox}, [&](const Row& row) { account.reservations.push_back(row.number(0)); });
}

// The sums stop well short of an overflow, whatever a server claims.
Status add_to_spending(Database& database, std::int64_t id) {
  return database.execute(
      "INSERT INTO spending SELECT iif(daily, owner, sandbox), iif(daily, time / 86400000, -1), "
      "turns, "
      "input_tokens + output_tokens + cache_read_tokens + cache_write_tokens, cost "
      "FROM charges, (SELECT 0 AS daily UNION ALL SELECT 1) WHERE id = ? "
      "ON CONFLICT DO UPDATE SET turns = turns + excluded.turns, "
      "tokens = min(tokens + excluded.tokens, 1 << 60), cost = min(cost + excluded.cost, 1 << 60)",
      {id});
}

// An MCP server works for the run of its agent.
Status note_run(Database& database, std::int64_t id, const std::string& sandbox) {
  return database.execute(
      "UPDATE charges SET profile = ifnull(json_extract(run.settings, '$.profile_name'), ''), "
      "origin = ifnull(json_extract(run.settings, '$.trigger'), ''), "
      "requester = ifnull(json_extract(run.settings, '$.requester'), '') "
      "FROM sandboxes own JOIN sandboxes run "
      "ON run.id = ifnull(nullif(json_extract(own.settings, '$.serves'), ''), own.id) "
      "WHERE charges.id = ? AND own.id = ?",
      {id, sandbox});
}

}  // namespace

std::int64_t day_of(std::int64_t time) {
  return time / 86'400'000;
}

Result<Account> sandbox_account(Database& database, const std::string& owner,
                                const std::string& sandbox) {
  Account account;
  ASSIGN(account.spent, spent_by(database, sandbox, whole_life));
  TRY(add_reserved(database, owner, sandbox, account));
  return account;
}

Result<Account> daily_account(Database& database, const std::string& owner, std::int64_t day) {
  Account account;
  ASSIGN(account.spent, spent_by(database, owner, day));
  TRY(add_reserved(database, owner, "", account));
  return account;
}

Result<std::int64_t> reserve_charge(Database& database, const std::string& sandbox,
                                    const std::string& owner, const Charge& most) {
  MaybeNumber id;
  TRY(database.transaction(Durability::ProcessCrash, [&]() -> Status {
    ASSIGN(
        id,
        database.number(
            "INSERT INTO charges (sandbox, owner, time, kind, model, turns, input_tokens, "
            "output_tokens, cache_read_tokens, cache_write_tokens, reasoning_tokens, cost, priced, "
            "estimated) VALUES (?, ?, ?, 'reserved', ?, ?, ?, ?, 0, 0, 0, ?, ?, 1) RETURNING id",
            {sandbox, owner, now_ms(), most.model, flag(most.counts_as_turn), most.usage.input,
             most.usage.output, most.cost, flag(most.priced)}));
    return note_run(database, id.value_or(0), sandbox);
  }));
  return id.value_or(0);
}

Status grow_reservation(Database& database, std::int64_t id, const Charge& likely) {
  const Usage& usage = likely.usage;
  return database.transaction(Durability::ProcessCrash, [&] {
    return database.execute(
        "UPDATE charges SET input_tokens = ?, output_tokens = ?, cache_read_tokens = ?, "
        "cache_write_tokens = ?, cost = ? WHERE id = ? AND kind = 'reserved'",
        {usage.input, usage.output, usage.cache_read, usage.cache_write, likely.cost, id});
  });
}

Status settle_charge(Database& database, std::int64_t id, const Charge& charge, MaybeNumber turn) {
  const Usage& usage = charge.usage;
  ASSIGN(const MaybeNumber settled,
         database.number(
             "UPDATE charges SET time = ?, kind = ?, turn = ?, model = ?, turns = ?, input_tokens "
             "= ?, "
             "output_tokens = ?, cache_read_tokens = ?, cache_write_tokens = ?, "
             "reasoning_tokens = ?, cost = ?, priced = ?, estimated = ? "
             "WHERE id = ? AND kind = 'reserved' RETURNING id",
             {now_ms(), charge.kind, turn, charge.model, flag(charge.counts_as_turn), usage.input,
              usage.output, usage.cache_read, usage.cache_write, usage.reasoning, charge.cost,
              flag(charge.priced), flag(charge.estimated), id}));
  return settled ? add_to_spending(database, id) : done;
}

Status release_charge(Database& database, std::int64_t id) {
  return database.execute("DELETE FROM charges WHERE id = ? AND kind = 'reserved'", {id});
}

Status charge_crashed_calls(Database& database) {
  std::vector<std::int64_t> ids;
  TRY(database.query("UPDATE charges SET kind = 'crash' WHERE kind = 'reserved' RETURNING id", {},
                     [&](const Row& row) { ids.push_back(row.number(0)); }));
  for (const std::int64_t id : ids) TRY(add_to_spending(database, id));
  return done;
}

Status price_old_charges(Database& database, const std::function<void(Charge&)>& price) {
  std::map<std::int64_t, Charge> charges;
  TRY(database.query(
      "SELECT id, model, input_tokens, output_tokens, cache_read_tokens, cache_write_tokens "
      "FROM charges WHERE cost IS NULL",
      {}, [&](const Row& row) {
        charges[row.number(0)] = {
            "turn", row.text(1), {row.number(2), row.number(3), row.number(4), row.number(5)}};
      }));
  for (auto& [id, charge] : charges) {
    price(charge);
    TRY(database.execute("UPDATE charges SET cost = ?, priced = ? WHERE id = ?",
                         {charge.cost, flag(charge.priced), id}));
    TRY(add_to_spending(database, id));
  }
  return done;
}

Result<Bill> bill_since(Database& database, const std::string& sandbox, std::int64_t time) {
  static const std::string sql = fmt::format(
      "SELECT count(turn), min(total(cost), 1 << 60), {} FROM charges "
      "WHERE sandbox = ? AND time >= ? AND kind != 'reserved'",
      Unpriced::columns);
  Bill bill;
  TRY(database.query(sql.c_str(), {sandbox, time}, [&](const Row& row) {
    bill = {row.number(0), row.number(1), Unpriced::in(row, 2)};
  }));
  return bill;
}

}  // namespace paddock::store
