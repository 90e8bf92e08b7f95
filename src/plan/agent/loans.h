#pragma once

#include "base/state_folder.h"
#include "plan/agent_home.h"
#include "sandbox/sandbox.h"

// A conversation stays in the home folder of the sandbox that wrote it. The project's other
// sandboxes borrow a copy for as long as their jail runs, and own it only once they change it. So
// deleting one sandbox deletes its conversations and no others. Everything here is for a worker.

namespace paddock::plan {

// What a sandbox has that is not its own. Its paths start at the home folder.
struct Ledger {
  struct Loan {
    std::string lender;  // a sandbox's id; empty for the caller
    Version version;
    std::string key;  // its path for the project itself; empty if it is no conversation or memory
    bool is_kept = false;  // it stays when the jail ends, and is in checkpoints
  };
  std::map<std::string, Loan> loans;
  // By key: the time of the version that its agent deleted, which is then lent no more.
  std::map<std::string, std::int64_t> deleted;
  std::string place;   // where its jail has the project
  Strings indexes;     // globs of what quotes the borrowed conversations
  Strings lasting;     // globs of the memory, which `rm` leaves to the project
  JsonObject given;    // by settings file: what came from elsewhere at the last start
  JsonObject answers;  // by settings file: the keys of its answers
  JsonArray keys;      // where the secrets are whose placeholders it was given

  // `folder` is the sandbox's. One without a ledger has an empty one.
  static Ledger read(const std::string& folder);
  Status write(const std::string& folder) const;
};

// One of those that lend to the project's sandboxes.
struct Lender {
  std::string id;
  std::string home;
  Ledger ledger;
};

// Held while any ledger of the project is changed, or its files are lent.
Result<Fd> lock_loans(const StateFolder& state, const std::string& project);
// Enters the sandbox among the project's lenders, and returns the others. The lock must be held.
Result<std::vector<Lender>> join_project(const StateFolder& state, const Record& record);

// A fork, a replay or an import has a moment of its own, so it neither borrows nor lends.
Status set_apart(const StateFolder& state, const std::string& id);
bool is_apart(const StateFolder& state, const std::string& id);

// The host paths of the files that a checkpoint leaves out.
Strings unchanged_loans(const StateFolder& state, const std::string& id);

// Once its jail has ended: deletes the copies that it has not changed.
Status end_loans(const StateFolder& state, const Record& record);
// Deletes the unchanged copies of its conversations that running jails have.
Status recall_loans(const StateFolder& state, const Record& record);
// Before a sandbox is deleted: that too, and the project keeps its memory and answers.
Status leave_project(const StateFolder& state, const Record& record);

}  // namespace paddock::plan
