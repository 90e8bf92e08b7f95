#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

// A Bloom filter of a text's words. Filters are stored, so neither the hash nor the choice of bits
// may change without a migration.

namespace paddock::store {

using WordHashes = std::vector<std::uint64_t>;

// Of its distinct words, as FTS5's tokenizer `unicode61` draws them: without case or accents.
Result<WordHashes> hash_words(std::string_view text);

std::string filter_of(const WordHashes& words);
// Never wrong when it says no. For a word that is absent it says yes about once in a thousand
// times.
bool may_have_all(std::string_view filter, const WordHashes& words);

}  // namespace paddock::store
