#include "store/replies.h"

#include <zstd.h>

namespace paddock::store {
namespace {

constexpr std::int64_t kept_turns = 64;
constexpr unsigned long long max_body_bytes = 1ULL << 27U;

Result<std::optional<SavedReply>> find(Database& database, const char* sql, Values values) {
  std::optional<SavedReply> found;
  TRY(database.query(sql, values, [&](const Row& row) {
    SavedReply reply{row.number(0),     "",           row.text(1),
                     row.text(2),       std::nullopt, row.text(4) == "lost",
                     row.number(5) != 0};
    const std::string frame = row.text(3);
    const unsigned long long size = ZSTD_getFrameContentSize(frame.data(), frame.size());
    std::string body(size <= max_body_bytes ? size : 0, '\0');
    if (size <= max_body_bytes &&
        ZSTD_decompress(body.data(), size, frame.data(), frame.size()) == size) {
      reply.body = std::move(body);
    }
    found = std::move(reply);
  }));
  return found;
}

// Empty if it fails.
std::string compressed(const std::string& body) {
  std::string frame(ZSTD_compressBound(body.size()), '\0');
  const size_t size = ZSTD_compress(frame.data(), frame.size(), body.data(), body.size(), 1);
  frame.resize(ZSTD_isError(size) != 0 ? 0 : size);
  return frame;
}

}  // namespace

Status mark_reply_judged(Database& database, const std::string& sandbox, std::int64_t turn,
                         const std::string* body) {
  const std::string frame = body != nullptr ? compressed(*body) : "";
  if (body != nullptr && frame.empty()) return fail("cannot compress the reply");
  return database.execute(
      "UPDATE replies SET judged = 1, body = coalesce(nullif(?, x''), body) "
      "WHERE sandbox = ? AND turn = ? AND body IS NOT NULL",
      {Bytes{frame}, sandbox, turn});
}

Status save_reply(Database& database, const std::string& sandbox, const SavedReply& reply) {
  const std::string frame = reply.body ? compressed(*reply.body) : "";
  if (!frame.empty() || !reply.key.empty()) {
    TRY(database.execute(
        "INSERT INTO replies VALUES (?, ?, nullif(?, ''), ?, 'sending', ?, nullif(?, x''), 0)",
        {sandbox, reply.turn, reply.key, Bytes{reply.request_hash}, reply.content_type,
         Bytes{frame}}));
  }
  // A key is remembered for good, so that it never makes a second turn.
  const std::int64_t oldest = reply.turn - kept_turns;
  TRY(
      database.execute("DELETE FROM replies INDEXED BY replies_with_body "
                       "WHERE sandbox = ? AND turn <= ? AND body IS NOT NULL AND key IS NULL",
                       {sandbox, oldest}));
  return database.execute(
      "UPDATE replies SET body = NULL WHERE sandbox = ? AND turn <= ? AND body IS NOT NULL",
      {sandbox, oldest});
}

Result<std::optional<SavedReply>> reply_for_key(Database& database, const std::string& sandbox,
                                                const std::string& key) {
  return find(
      database,
      "SELECT turn, request_hash, content_type, body, state, judged FROM replies WHERE sandbox = ? "
      "AND key = ?",
      {sandbox, key});
}

Result<std::optional<SavedReply>> reply_for_request(Database& database, const std::string& sandbox,
                                                    const std::string& hash) {
  return find(
      database,
      "SELECT turn, request_hash, content_type, body, state, judged FROM replies INDEXED BY "
      "replies_with_body "
      "WHERE sandbox = ? AND body IS NOT NULL AND key IS NULL AND request_hash = ? "
      "ORDER BY turn DESC LIMIT 1",
      {sandbox, Bytes{hash}});
}

Status mark_reply(Database& database, const std::string& sandbox, std::int64_t turn,
                  const std::string& state) {
  return database.transaction(Durability::ProcessCrash, [&] {
    return database.execute(
        "UPDATE replies SET state = ? WHERE sandbox = ? AND turn = ? AND body IS NOT NULL",
        {state, sandbox, turn});
  });
}

Status drop_reply(Database& database, const std::string& sandbox, std::int64_t turn) {
  return database.transaction(Durability::ProcessCrash, [&] {
    return database.execute(
        "DELETE FROM replies INDEXED BY replies_with_body "
        "WHERE sandbox = ? AND turn = ? AND body IS NOT NULL AND key IS NULL",
        {sandbox, turn});
  });
}

Status mark_unsent_replies_lost(Database& database) {
  return database.execute(
      "UPDATE replies SET state = 'lost' WHERE body IS NOT NULL AND state = 'sending'");
}

}  // namespace paddock::store
