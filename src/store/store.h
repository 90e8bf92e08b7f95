#pragma once

#include <memory>

#include "base/async.h"
#include "store/database.h"

namespace paddock::store {

// The database on a thread of its own. Work runs in the order in which it was asked for.
class Store {
 public:
  Store(Loop& loop, std::unique_ptr<Database> database)
      : database_(std::move(database)), worker_(loop, 1) {}

  // Calls `function(database, arguments...)` there. The arguments are borrowed, so await the
  // result in the same statement.
  template <class Function, class... Arguments>
  auto call(Function* function, const Arguments&... arguments) {
    return worker_.run(
        [this, function, &arguments...] { return function(*database_, arguments...); });
  }

 private:
  std::unique_ptr<Database> database_;
  Workers worker_;
};

}  // namespace paddock::store
