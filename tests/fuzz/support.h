#pragma once

#include "base/async.h"
#include "base/files.h"
#include "base/process.h"
#include "fuzz/targets.h"
#include "http/message.h"
#include "store/database.h"

// What targets of several files need around their parsers.

namespace paddock::fuzz {

inline void must(const Status& status) {
  if (!status) panic(status.error().message);
}

// Calls `work` with an empty folder.
template <class Work>
auto in_a_folder(Work work) {
  const std::string given = environment_variable("TMPDIR");
  std::string folder = (given.empty() ? "/tmp" : given) + "/paddock-fuzz.XXXXXX";
  require(mkdtemp(folder.data()) != nullptr, "there is a scratch folder");
  const Cleanup remove([&] { ignore(remove_tree(folder)); });
  return work(folder);
}

// A copy, which is quicker than making the schema again.
inline std::unique_ptr<store::Database> empty_database(const std::string& folder) {
  static const std::string bytes = in_a_folder([](const std::string& other) {
    ignore(*store::Database::open(other + "/db"));
    return *read_file(other + "/db", 16 * mib);
  });
  must(replace_file(folder + "/db", bytes));
  return std::move(*store::Database::open(folder + "/db"));
}

class CutBody final : public http::Body {
 public:
  CutBody(std::string_view input, bool cut) : pieces_(pieces_of(input, cut)) {}
  Task<Result<std::string_view>> read() override {
    co_return next_ < pieces_.size() ? pieces_[next_++] : std::string_view();
  }

 private:
  std::vector<std::string_view> pieces_;
  size_t next_ = 0;
};

}  // namespace paddock::fuzz
