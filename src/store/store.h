#pragma once

#include <memory>

#include "base/async.h"
#include "store/database.h"

namespace paddock::store {

// The database on a thread of its own. Work runs in the order in which it was asked for.
class Store {
 public:
  Store(Loop& loop, std::unique_ptr<Database> database)
      : database_(std::move(database)), worker_(loop, 1) {
    database_->on_commit = [this, &loop] {
      loop.post([this] {
        ++commits_;
        committed_.notify();
      });
    };
  }

  // To follow the timeline: note the count, read, and wait for the signal unless it has moved.
  std::uint64_t commits() const { return commits_; }
  Signal& committed() { return committed_; }

  // Calls `function(database, arguments...)` there. The arguments are borrowed, so await the
  // result in the same statement.
  template <class Function, class... Arguments>
  auto call(Function* function, const Arguments&... arguments) {
    return worker_.run(
        [this, function, &arguments...] { return function(*database_, arguments...); });
  }

 private:
  std::unique_ptr<Database> database_;
  std::uint64_t commits_ = 0;
  Signal committed_;
  Workers worker_;
};

}  // namespace paddock::store
