#include "store/search.h"

#include <cctype>
#include <map>

#include "base/text.h"
#include "store/blobs.h"

namespace paddock::store {
namespace {

constexpr size_t max_search_bytes = 1000;
constexpr size_t max_snippet_bytes = 400;
constexpr size_t max_word_bytes = 1000;

bool is_ascii_separator(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return byte < 0x80 && std::isalnum(byte) == 0;
}

// Deletion names a word by what the index holds, so each must read back as it was written: as valid
// UTF-8, and not so long that FTS5 cuts it short inside a character.
std::string indexable(std::string_view text) {
  std::string kept;
  size_t run = 0;
  for (const char c : text) {
    run = is_ascii_separator(c) ? 0 : run + 1;
    if (run > max_word_bytes && (static_cast<unsigned char>(c) & 0xC0U) != 0x80) {
      kept += ' ';
      run = 1;
    }
    kept += static_cast<unsigned char>(c) < 0x20 ? ' ' : c;
  }
  return printable(kept);
}

// A table in memory that holds one text at a time lends us the index's tokenizer, and snippets.
Status hold(Database& database, std::string_view text) {
  TRY(database.execute("DELETE FROM temp.held"));
  return database.execute("INSERT INTO temp.held VALUES (?)", {text});
}

// Each word is quoted, and no word can hold a quote, so none is read as syntax.
Result<std::string> expression_for(Database& database, const std::string& typed) {
  if (typed.size() > max_search_bytes) {
    return fail(Fault::Invalid, "a search has at most {} bytes", max_search_bytes);
  }
  TRY(database.script(
      "CREATE VIRTUAL TABLE IF NOT EXISTS temp.held USING fts5 (text);"
      "CREATE VIRTUAL TABLE IF NOT EXISTS temp.held_words USING fts5vocab (temp, held, row)"));
  TRY(hold(database, indexable(typed)));
  Strings words;
  TRY(database.query("SELECT term FROM temp.held_words", {},
                     [&](const Row& row) { words.push_back(fmt::format("\"{}\"", row.text(0))); }));
  if (words.empty()) return fail(Fault::Invalid, "a search needs a word of letters or digits");
  return join(words, " ");
}

Result<std::string> snippet_of(Database& database, std::string_view text,
                               const std::string& expression) {
  TRY(hold(database, indexable(text)));
  std::string snippet;
  TRY(database.query("SELECT snippet(held, 0, '', '', '...', 16) FROM temp.held WHERE held MATCH ?",
                     {expression}, [&](const Row& row) { snippet = row.text(0); }));
  return shorten(join(split(snippet, " "), " "), max_snippet_bytes);
}

}  // namespace

Result<std::vector<Match>> search_history(Database& database, const Search& search,
                                          const Searchable& searchable) {
  ASSIGN(const std::string expression, expression_for(database, search.words));
  std::vector<Match> matches;
  Strings dialects;
  TRY(database.query(
      "SELECT search.rowid, name, number, thread, ended_at, dialect FROM search "
      "CROSS JOIN blobs ON blobs.id = search.rowid "
      "CROSS JOIN histories ON histories.id = history "
      "CROSS JOIN sandboxes ON sandboxes.id = histories.sandbox "
      "CROSS JOIN turns ON turns.sandbox = sandboxes.id AND number = blobs.turn "
      "WHERE search MATCH ?1 AND search.rowid > ?2 AND owner = ?3 AND ?4 IN ('', sandboxes.id) "
      "ORDER BY search.rowid LIMIT ?5",
      {expression, search.after, search.owner, search.sandbox, search.limit}, [&](const Row& row) {
        matches.push_back(
            {row.number(0), row.text(1), row.number(2), row.number(3), row.number(4), ""});
        dialects.push_back(row.text(5));
      }));
  for (size_t i = 0; i < matches.size(); ++i) {
    ASSIGN(const std::string message, get_blob(database, matches[i].id));
    ASSIGN(matches[i].snippet, snippet_of(database, searchable(dialects[i], message), expression));
  }
  TRY(database.execute("DELETE FROM temp.held"));
  return matches;
}

Status index_turn(Database& database, const std::string& sandbox, std::int64_t number,
                  const Searchable& searchable) {
  std::map<std::int64_t, std::string> fresh;  // blob -> dialect
  TRY(database.query(
      "WITH RECURSIVE added (id, remaining, dialect) AS ("
      "  SELECT reply, new_messages + reply_messages, dialect FROM turns"
      "  WHERE sandbox = ? AND number = ? UNION ALL"
      "  SELECT parent, remaining - 1, dialect FROM added JOIN messages USING (id)"
      "  WHERE remaining > 1) "
      "SELECT first.id, dialect FROM added CROSS JOIN messages own USING (id) "
      "CROSS JOIN blobs spelling ON spelling.id = ("
      "  SELECT body FROM messages twin WHERE twin.history = own.history"
      "  AND substr(twin.content_hash, 1, 5) = substr(own.content_hash, 1, 5)"
      "  AND +twin.content_hash = own.content_hash ORDER BY twin.id LIMIT 1) "
      "CROSS JOIN blobs first ON first.id = coalesce(spelling.base, spelling.id) "
      "WHERE first.turn IS NULL OR first.turn > ?2",
      {sandbox, number}, [&](const Row& row) { fresh[row.number(0)] = row.text(1); }));
  for (const auto& [blob, dialect] : fresh) {
    ASSIGN(const MaybeNumber later, database.number("SELECT turn FROM blobs WHERE id = ?", {blob}));
    // One damaged message must not keep all the others from being found.
    const auto message = get_blob(database, blob);
    if (!message) continue;
    TRY(database.execute("UPDATE blobs SET turn = ? WHERE id = ?", {number, blob}));
    if (later) continue;
    TRY(database.execute("INSERT INTO search (rowid, text) VALUES (?, ?)",
                         {blob, indexable(searchable(dialect, *message))}));
  }
  return done;
}

Result<bool> index_waiting_turns(Database& database, const Searchable& searchable) {
  std::vector<std::pair<std::string, std::int64_t>> batch;
  TRY(database.query("SELECT sandbox, turn FROM unindexed ORDER BY sandbox, turn LIMIT 50", {},
                     [&](const Row& row) { batch.emplace_back(row.text(0), row.number(1)); }));
  if (batch.empty()) return false;
  TRY(database.transaction(Durability::ProcessCrash, [&]() -> Status {
    for (const auto& [sandbox, turn] : batch) {
      TRY(index_turn(database, sandbox, turn, searchable));
      TRY(database.execute("DELETE FROM unindexed WHERE sandbox = ? AND turn = ?",
                           {sandbox, turn}));
    }
    return done;
  }));
  return true;
}

Status unindex(Database& database, const Strings& sandboxes) {
  std::map<std::int64_t, std::string> words;  // by blob
  for (const std::string& sandbox : sandboxes) {
    TRY(
        database.query("SELECT blobs.id FROM histories JOIN blobs ON history = histories.id "
                       "WHERE sandbox = ? AND turn IS NOT NULL",
                       {sandbox}, [&](const Row& row) { words[row.number(0)]; }));
  }
  if (words.empty()) return done;
  // FTS5 must be told the words that a row had. They are read from the index itself, since a later
  // release may draw other words from the same message.
  TRY(database.query("SELECT doc, term FROM search_words", {}, [&](const Row& row) {
    const auto found = words.find(row.number(0));
    if (found != words.end()) found->second.append(row.text(1)).append(" ");
  }));
  for (const auto& [blob, text] : words) {
    TRY(database.execute("INSERT INTO search (search, rowid, text) VALUES ('delete', ?, ?)",
                         {blob, text}));
  }
  // Until its segments are merged, the index holds a deleted word twice over. A merge drops the
  // marks of deletion, which spell the word, only if it writes the index's last level. The first
  // may not, and a lone segment is never merged. So a row comes and goes to bring on a second.
  return database.script(
      "INSERT INTO search (search) VALUES ('optimize');"
      "INSERT INTO search (rowid, text) VALUES (0, 'x');"
      "INSERT INTO search (search, rowid, text) VALUES ('delete', 0, 'x');"
      "INSERT INTO search (search) VALUES ('optimize')");
}

}  // namespace paddock::store
