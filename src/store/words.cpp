#include "store/words.h"

#include <sqlite3.h>

#include <algorithm>
#include <memory>

namespace paddock::store {
namespace {

constexpr size_t filter_bytes_per_word = 2;
constexpr std::uint64_t bits_set_per_word = 8;

// FNV-1a.
std::uint64_t hash_of_word(std::string_view word) {
  std::uint64_t hash = 0xCBF29CE484222325;
  for (const char c : word) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001B3;
  return hash;
}

// The finalizer of SplitMix64 makes each round's bit independent of the others.
size_t bit_for(std::uint64_t word, std::uint64_t round, size_t filter_bytes) {
  std::uint64_t mixed = word + ((round + 1) * 0x9E3779B97F4A7C15);
  mixed = (mixed ^ (mixed >> 30U)) * 0xBF58476D1CE4E5B9;
  mixed = (mixed ^ (mixed >> 27U)) * 0x94D049BB133111EB;
  return (mixed ^ (mixed >> 31U)) % (filter_bytes * 8);
}

// Null if this SQLite has no FTS5.
fts5_api* fts5_of(sqlite3* connection) {
  fts5_api* api = nullptr;
  sqlite3_stmt* statement = nullptr;
  if (sqlite3_prepare_v2(connection, "SELECT fts5(?)", -1, &statement, nullptr) == SQLITE_OK) {
    sqlite3_bind_pointer(statement, 1, static_cast<void*>(&api), "fts5_api_ptr", nullptr);
    sqlite3_step(statement);
  }
  sqlite3_finalize(statement);
  return api;
}

int take_word(void* hashes, int /*flags*/, const char* word, int size, int /*from*/, int /*to*/) {
  static_cast<WordHashes*>(hashes)->push_back(hash_of_word({word, static_cast<size_t>(size)}));
  return SQLITE_OK;
}

}  // namespace

Result<WordHashes> hash_words(std::string_view text) {
  sqlite3* opened = nullptr;
  sqlite3_open(":memory:", &opened);
  const std::unique_ptr<sqlite3, decltype(&sqlite3_close)> connection(opened, sqlite3_close);
  fts5_api* api = fts5_of(opened);
  fts5_tokenizer kind{};
  void* context = nullptr;
  Fts5Tokenizer* tokenizer = nullptr;
  if (api == nullptr || api->xFindTokenizer(api, "unicode61", &context, &kind) != SQLITE_OK ||
      kind.xCreate(context, nullptr, 0, &tokenizer) != SQLITE_OK) {
    return fail("cannot use SQLite's tokenizer");
  }
  WordHashes hashes;
  const int outcome = kind.xTokenize(tokenizer, &hashes, FTS5_TOKENIZE_DOCUMENT, text.data(),
                                     static_cast<int>(text.size()), take_word);
  kind.xDelete(tokenizer);
  if (outcome != SQLITE_OK) return fail("cannot split a text: {}", sqlite3_errstr(outcome));
  std::ranges::sort(hashes);
  hashes.erase(std::unique(hashes.begin(), hashes.end()), hashes.end());
  return hashes;
}

std::string filter_of(const WordHashes& words) {
  // The extra words' worth keeps the filter of a short text from being crowded.
  std::string filter((words.size() + 2) * filter_bytes_per_word, '\0');
  for (const std::uint64_t word : words) {
    for (std::uint64_t round = 0; round < bits_set_per_word; ++round) {
      const size_t bit = bit_for(word, round, filter.size());
      char& byte = filter[bit / 8];
      byte = static_cast<char>(static_cast<unsigned char>(byte) | (1U << (bit % 8)));
    }
  }
  return filter;
}

bool may_have_all(std::string_view filter, const WordHashes& words) {
  if (filter.empty()) return false;
  for (const std::uint64_t word : words) {
    for (std::uint64_t round = 0; round < bits_set_per_word; ++round) {
      const size_t bit = bit_for(word, round, filter.size());
      if ((static_cast<unsigned char>(filter[bit / 8]) & (1U << (bit % 8))) == 0) return false;
    }
  }
  return true;
}

}  // namespace paddock::store
