#include "e2e/harness/catalogue.h"

#include <re2/re2.h>

#include <set>
#include <sstream>

#include "base/files.h"
#include "base/text.h"
#include "base/units.h"

namespace paddock::e2e {
namespace {

Status check_tags(const Strings& tags) {
  const Strings known{"root", "root-only", "user-only", "full", "slow"};
  for (const std::string& tag : tags) {
    if (!contains(known, tag)) return fail("'{}' is none of the tags {}", tag, join(known, ", "));
  }
  if (contains(tags, "user-only") && (contains(tags, "root-only") || contains(tags, "root"))) {
    return fail("a test that is user-only cannot run as root");
  }
  return done;
}

void add_each_user(Case test, const Strings& tags, std::vector<Case>& cases) {
  test.slow = contains(tags, "slow");
  test.full = test.slow || contains(tags, "full");
  if (!contains(tags, "root-only")) cases.push_back(test);
  if (contains(tags, "user-only")) return;
  test.as_root = true;
  test.full = test.full || !(contains(tags, "root") || contains(tags, "root-only"));
  cases.push_back(test);
}

Status read_cases(const std::string& file, std::vector<Case>& cases) {
  static const RE2 tag_line(R"(# tags( for all)?: (.+))");
  static const RE2 test_line(R"(([A-Z]\w*)\.(\w+)\(\) \{)");
  static const RE2 like_tags(R"((?i)\s*#\s*tags?\b[a-z ]*:.*)");
  static const RE2 like_a_test(R"(\s*(function )?[A-Z]\w*\.\w+ *[({].*)");
  ASSIGN(const std::string text, read_file(file, mib));
  const size_t before = cases.size();
  std::istringstream lines(text);
  std::string shared_tags;
  std::string own_tags;
  Case test{.file = file};
  for (std::string line, for_all, words; std::getline(lines, line);) {
    const std::string place = fmt::format("{}:{}", file, ++test.line);
    if (RE2::FullMatch(line, test_line, &test.suite, &test.name)) {
      const Strings tags = split(shared_tags + " " + std::exchange(own_tags, ""), " ");
      if (const Status valid = check_tags(tags); !valid) return valid.error().within(place);
      add_each_user(test, tags, cases);
    } else if (!own_tags.empty()) {
      return fail("{}: tags belong on the line before a test", place);
    } else if (RE2::FullMatch(line, tag_line, &for_all, &words)) {
      (for_all.empty() ? own_tags : shared_tags) = words;
    } else if (RE2::FullMatch(line, like_tags)) {
      return fail("{}: tags are written '# tags: ...' or '# tags for all: ...'", place);
    } else if (RE2::FullMatch(line, like_a_test)) {
      return fail("{}: a test begins with a line of the form 'Suite.Name() {{'", place);
    }
  }
  if (cases.size() == before) return fail("{} has no test", file);
  return done;
}

}  // namespace

std::string Case::listed_suite() const {
  return fmt::format("{}{}.{}", full ? "full." : "", as_root ? "root" : "user", suite);
}

Result<std::vector<Case>> find_cases(const std::string& folder) {
  std::vector<Case> cases;
  for (const std::string& file : expand_glob(folder + "/*_test.sh")) TRY(read_cases(file, cases));
  if (cases.empty()) return fail("{} has no tests; run this in the project's root", folder);
  // Bash would let a second function of one name replace the first.
  std::set<std::tuple<std::string, std::string, bool>> seen;
  for (const Case& test : cases) {
    if (!seen.emplace(test.suite, test.name, test.as_root).second) {
      return fail("{}:{}: {}.{} is there twice", test.file, test.line, test.suite, test.name);
    }
  }
  return cases;
}

}  // namespace paddock::e2e
