#include "store/search.h"

#include <cctype>
#include <map>

#include "base/text.h"
#include "store/blobs.h"
#include "store/words.h"

namespace paddock::store {
namespace {

constexpr size_t max_search_bytes = 1000;
constexpr size_t max_snippet_bytes = 400;
constexpr size_t max_word_bytes = 1000;
constexpr std::int64_t filters_per_step = 4000;
constexpr size_t messages_per_step = 8;

bool is_ascii_separator(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return byte < 0x80 && std::isalnum(byte) == 0;
}

// The words of a search are read back from FTS5, so each must be valid UTF-8, and not so long that
// it is cut short inside a character.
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

// A table in memory that holds one text at a time says whether it matches, and gives snippets.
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

// Empty if the text does not match.
Result<std::string> snippet_of(Database& database, std::string_view text,
                               const std::string& expression) {
  TRY(hold(database, indexable(text)));
  std::string snippet;
  TRY(database.query("SELECT snippet(held, 0, '', '', '...', 16) FROM temp.held WHERE held MATCH ?",
                     {expression}, [&](const Row& row) { snippet = row.text(0); }));
  return shorten(join(split(snippet, " "), " "), max_snippet_bytes);
}

struct Sieved {
  std::vector<std::int64_t> blobs;  // those that may have the words
  MaybeNumber last;                 // that was looked at
};

// Filters outside the search's scope count towards the step too, since they take time to pass.
Result<Sieved> sieve(Database& database, const Search& search, const WordHashes& words) {
  Sieved sieved;
  const auto look = [&](const Row& row) {
    if (sieved.blobs.size() == messages_per_step) return;
    sieved.last = row.number(0);
    if (may_have_all(row.text(1), words)) sieved.blobs.push_back(row.number(0));
  };
  TRY(
      database.query("SELECT blob, iif(history IN ("
                     "  SELECT histories.id FROM sandboxes JOIN histories ON sandbox = sandboxes.id"
                     "  WHERE owner = ?2 AND ?3 IN ('', sandbox)), filter, '') "
                     "FROM word_filters WHERE blob > ?1 ORDER BY blob LIMIT ?4",
                     {search.after, search.owner, search.sandbox, filters_per_step}, look));
  return sieved;
}

// Empty if the filter was mistaken.
Result<std::optional<Match>> confirm(Database& database, std::int64_t blob,
                                     const std::string& expression, const Searchable& searchable) {
  std::optional<Match> match;
  std::string dialect;
  TRY(database.query(
      "SELECT name, number, thread, ended_at, dialect FROM blobs "
      "CROSS JOIN histories ON histories.id = history "
      "CROSS JOIN sandboxes ON sandboxes.id = histories.sandbox "
      "CROSS JOIN turns ON turns.sandbox = sandboxes.id AND number = blobs.turn WHERE blobs.id = ?",
      {blob}, [&](const Row& row) {
        match = {blob, row.text(0), row.number(1), row.number(2), row.number(3), ""};
        dialect = row.text(4);
      }));
  if (!match) return match;
  ASSIGN(const std::string message, get_blob(database, blob));
  ASSIGN(match->snippet, snippet_of(database, searchable(dialect, message), expression));
  if (match->snippet.empty()) match.reset();
  return match;
}

}  // namespace

Result<bool> search_some(Database& database, Searching* const& searching,
                         const Searchable& searchable) {
  auto& [search, matches] = *searching;
  ASSIGN(const std::string expression, expression_for(database, search.words));
  ASSIGN(const WordHashes words, hash_words(indexable(search.words)));
  ASSIGN(const Sieved sieved, sieve(database, search, words));
  for (const std::int64_t blob : sieved.blobs) {
    if (std::ssize(matches) >= search.limit) break;
    ASSIGN(auto match, confirm(database, blob, expression, searchable));
    if (match) matches.push_back(std::move(*match));
  }
  TRY(database.execute("DELETE FROM temp.held"));
  search.after = sieved.last.value_or(search.after);
  return sieved.last && std::ssize(matches) < search.limit;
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
      "WHERE first.turn IS NULL OR first.turn >= ?2",
      {sandbox, number}, [&](const Row& row) { fresh[row.number(0)] = row.text(1); }));
  for (const auto& [blob, dialect] : fresh) {
    // One damaged message must not keep all the others from being found.
    const auto message = get_blob(database, blob);
    if (!message) continue;
    TRY(database.execute("UPDATE blobs SET turn = ?1 WHERE id = ?2 AND turn IS NOT ?1",
                         {number, blob}));
    ASSIGN(const WordHashes words, hash_words(indexable(searchable(dialect, *message))));
    TRY(database.execute(
        "INSERT OR IGNORE INTO word_filters SELECT id, history, ? FROM blobs WHERE id = ?",
        {Bytes{filter_of(words)}, blob}));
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

}  // namespace paddock::store
