#include "store/approvals.h"

#include "contract/events/approvals.h"
#include "store/timeline.h"

namespace paddock::store {
namespace {

#define SELECT_ANSWERS                                                                           \
  "SELECT answers.id, answers.owner, answers.profile, sandbox, digest, allowed, kind, summary, " \
  "given_by, time, name, covers FROM answers LEFT JOIN sandboxes ON sandboxes.id = sandbox "

Result<std::vector<StandingAnswer>> select_answers(Database& database, const char* sql,
                                                   Values values) {
  std::vector<StandingAnswer> answers;
  TRY(database.query(sql, values, [&](const Row& row) {
    answers.push_back({row.text(0), row.text(1), row.text(2), row.text(3), row.text(4),
                       row.number(5) != 0, row.text(6), row.text(7), row.text(8), row.number(9),
                       row.text(10), row.text(11)});
  }));
  return answers;
}

}  // namespace

Status open_approval(Database& database, const std::string& sandbox,
                     const events::ApprovalRequested& request) {
  return database.transaction(Durability::ProcessCrash, [&]() -> Status {
    TRY(database.execute("INSERT INTO open_approvals VALUES (?, ?)", {request.approval, sandbox}));
    return append_event(database, sandbox, events::approval_requested(request));
  });
}

Status close_approval(Database& database, const ClosedApproval& closed, const events::Entry& event,
                      const std::optional<StandingAnswer>& standing) {
  const std::string& id = closed.id;
  const std::string& sandbox = closed.sandbox;
  return database.transaction(Durability::PowerLoss, [&]() -> Status {
    ASSIGN(const MaybeNumber open,
           database.number("DELETE FROM open_approvals WHERE id = ? RETURNING 1", {id}));
    if (!open) return fail(Fault::NotFound, "the sandbox has been removed");
    TRY(database.execute("INSERT INTO closed_approvals VALUES (NULL, ?, ?, ?, ?)",
                         {id, sandbox, closed.owner, closed.how}));
    TRY(database.execute("DELETE FROM closed_approvals WHERE number <= last_insert_rowid() - ?",
                         {static_cast<std::int64_t>(max_closed_approvals)}));
    if (standing) {
      const auto redacted = [&](const std::string& text) {
        return unquoted(without_secrets(database, sandbox, to_quoted(text)));
      };
      const std::string summary = redacted(standing->summary);
      const std::string covers = redacted(standing->covers);
      TRY(database.execute(
          "INSERT INTO answers VALUES (?, ?, ?, nullif(?, ''), ?, ?, ?, ?, ?, ?, ?, ?)",
          {id, standing->owner, standing->profile, standing->sandbox, sandbox,
           Bytes{standing->digest}, standing->allowed ? 1 : 0, standing->kind, summary,
           standing->by, standing->time, covers}));
    }
    return append_event(database, sandbox, event);
  });
}

Result<LeftApprovals> list_left_approvals(Database& database) {
  LeftApprovals left;
  TRY(database.query(
      "SELECT open.id, sandbox, owner FROM open_approvals open "
      "JOIN sandboxes ON sandboxes.id = sandbox",
      {}, [&](const Row& row) { left.open.push_back({row.text(0), row.text(1), row.text(2)}); }));
  TRY(database.query("SELECT id, sandbox, owner, how FROM closed_approvals ORDER BY number", {},
                     [&](const Row& row) {
                       left.closed.push_back({row.text(0), row.text(1), row.text(2), row.text(3)});
                     }));
  if (left.open.empty() && left.closed.empty()) return left;
  TRY(database.query("SELECT id FROM sandboxes WHERE running", {},
                     [&](const Row& row) { left.running.insert(row.text(0)); }));
  return left;
}

Result<std::optional<StandingAnswer>> find_answer(Database& database, const StandingAnswer& like) {
  ASSIGN(auto found,
         select_answers(database,
                        SELECT_ANSWERS
                        "WHERE digest = ? AND answers.owner = ? AND answers.profile = ? AND "
                        "(sandbox IS NULL OR sandbox = ?) ORDER BY allowed LIMIT 1",
                        {Bytes{like.digest}, like.owner, like.profile, like.sandbox}));
  if (found.empty()) return std::nullopt;
  return std::move(found.front());
}

Result<std::vector<StandingAnswer>> list_answers(Database& database) {
  return select_answers(database, SELECT_ANSWERS "ORDER BY time", {});
}

Status forget_answer(Database& database, const std::string& id, const std::string& by) {
  return database.transaction(Durability::PowerLoss, [&]() -> Status {
    std::string origin;
    TRY(database.query(
        "SELECT origin FROM answers JOIN sandboxes ON sandboxes.id = origin WHERE answers.id = ?",
        {id}, [&](const Row& row) { origin = row.text(0); }));
    TRY(database.execute("DELETE FROM answers WHERE id = ?", {id}));
    if (origin.empty()) return done;
    return append_event(database, origin, events::approval_forgotten({.approval = id, .by = by}));
  });
}

}  // namespace paddock::store
