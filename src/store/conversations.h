#pragma once

#include <string>
#include <vector>

#include "store/history.h"

// The places in a sandbox's tree of messages that a client can name.

namespace paddock::store {

struct Conversation {
  std::string name;
  std::string dialect;
  std::int64_t head = 0;  // its latest turn; 0 if it has none
  Strings messages;
  std::string stop_reason;  // of that turn, where one was asked for
  std::string request;      // likewise
};

Result<Conversation> load_conversation(Database& database, const std::string& sandbox,
                                       const std::string& name);
// As it stood after one of its turns.
Result<Conversation> conversation_at(Database& database, const std::string& sandbox,
                                     const std::string& name, std::int64_t turn);
// Up to the reply that the provider gave this id.
Result<Conversation> conversation_of_response(Database& database, const std::string& sandbox,
                                              const std::string& id);
// Without their messages.
Result<std::vector<Conversation>> list_conversations(Database& database,
                                                     const std::string& sandbox);

// These two work within the caller's transaction.
Status move_conversation(Database& database, const std::string& sandbox, const TurnFacts& facts,
                         const AddedTurn& turn);
// Makes `messages` all that the conversation holds from now on. Its turns stay as they are.
Status restart_conversation(Database& database, const std::string& sandbox, const std::string& name,
                            const Strings& messages, const NewTurn& like);

}  // namespace paddock::store
