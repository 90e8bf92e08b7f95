#pragma once

#include <memory>

#include "base/async.h"
#include "store/database.h"

namespace paddock::store {

// The database on a thread of its own. Work runs in the order in which it was asked for.
class Store {
 public:
  Store(Loop& loop, std::unique_ptr<Database> database);
  Store(const Store&) = delete;
  ~Store();

  // To follow the timeline: note the count, read, and wait for the signal unless it has moved.
  std::uint64_t commits() const { return commits_; }
  Signal& committed() { return committed_; }

  // Calls `function(database, arguments...)` there. The arguments are borrowed, so await the
  // result in the same statement.
  template <class Function, class... Arguments>
  auto call(Function* function, const Arguments&... arguments) {
    send_group();
    send_redactions(true);
    return worker_.run(
        [this, function, &arguments...] { return function(*database_, arguments...); });
  }

  // Ends once the event is committed. Events that come close together share one transaction.
  // Fault::NotFound: the sandbox has been removed.
  Task<Status> append(std::string sandbox, std::string kind, std::string payload);

  // For as long as the source lasts, its secrets are replaced in each of the sandbox's events.
  void redact(const std::string& sandbox, std::weak_ptr<RedactionSource> source);

  // Shrinks the file after a deletion, in small steps. A rewrite of a large file is put off until
  // no jail runs.
  Task<> release_space();
  // Has release_space() run soon, but for no more than a tenth of the time.
  void release_space_later();
  // Does what has been put off, and empties the write-ahead log.
  Task<> finish();

 private:
  struct Group;
  struct Redacted {
    std::weak_ptr<RedactionSource> source;
    std::shared_ptr<const Redaction> sent;  // to the database
  };

  void send_redactions(bool drop_ended);
  void send_group();
  Task<Status> shrink();
  Task<> rewrite_if_owed();
  Task<> keep_releasing_space();

  Loop& loop_;
  std::unique_ptr<Database> database_;
  std::uint64_t commits_ = 0;
  Signal committed_;
  std::shared_ptr<Group> gathering_;
  std::map<std::string, Redacted> redacted_;
  size_t groups_under_way_ = 0;
  bool owes_release_ = false;
  bool owes_rewrite_ = false;
  bool releasing_ = false;
  Workers worker_;
};

}  // namespace paddock::store
