#pragma once

#include <functional>
#include <string>
#include <vector>

#include "store/database.h"

// The index is a filter of words for each distinct message. It belongs to the blob of the message's
// first spelling and is deleted with it, so no deletion touches another sandbox's part. A message
// is credited to the first turn that had it.

namespace paddock::store {

// The words by which a message of some dialect is found.
using Searchable = std::function<std::string(std::string_view dialect, std::string_view message)>;

struct Search {
  std::string owner;
  std::string sandbox;  // an id; empty for all of the owner's
  std::string words;    // as typed: no character has a meaning of its own
  std::int64_t after = 0;
  std::int64_t limit = 0;
};

struct Match {
  std::int64_t id = 0;
  std::string sandbox;  // its name
  std::int64_t turn = 0;
  std::int64_t thread = 0;
  std::int64_t time = 0;
  std::string snippet;
};

struct Searching {
  Search search;
  // The messages that have all of the words, in the order in which they were stored.
  std::vector<Match> matches;
};

// Takes a search one short step further. True if there may be more to find.
Result<bool> search_some(Database& database, Searching* const& searching,
                         const Searchable& searchable);

// Indexes a few of the turns that a fork, an import or a migration left. True if there may be more.
Result<bool> index_waiting_turns(Database& database, const Searchable& searchable);

// Indexes the messages that the turn added, within the caller's transaction.
Status index_turn(Database& database, const std::string& sandbox, std::int64_t number,
                  const Searchable& searchable);

}  // namespace paddock::store
