#include "workspace/capture.h"
#include "workspace/restore.h"
namespace paddock::workspace {
struct ContentStore::State {};
struct Capturer::State {};
ContentStore::~ContentStore() = default;
Result<std::shared_ptr<ContentStore>> ContentStore::open(const std::string&) {
  return fail("not built");
}
ContentStore::Lease ContentStore::lease() {
  return {};
}
Result<std::int64_t> ContentStore::collect(const std::function<Result<std::vector<Hash>>()>&) {
  return fail("not built");
}
Capturer::Capturer(std::shared_ptr<ContentStore>, Scope, std::string) {}
Capturer::~Capturer() = default;
Result<Capture> Capturer::capture(const Progress&) {
  return fail("not built");
}
Status restore(ContentStore&, const std::string&, const Hash&, const Hash&) {
  return fail("not built");
}
}  // namespace paddock::workspace
