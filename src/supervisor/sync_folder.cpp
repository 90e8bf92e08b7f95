#include "supervisor/sync_folder.h"

namespace paddock::supervisor {

Task<Result<SyncHead>> fetch_sync_head(const Services& services, ObjectName folder) {
  constexpr size_t max_head_bytes = 32 * mib;
  ObjectStore storage(services);
  folder.key += "head";
  CO_ASSIGN(const std::string text, co_await storage.get(folder, max_head_bytes));
  const auto work = [&] { return SyncHead::decode(text); };
  co_return co_await services.workers.run(work);
}

ObjectName sync_folder(ObjectName sandbox_prefix) {
  sandbox_prefix.key += "sync/";
  return sandbox_prefix;
}

}  // namespace paddock::supervisor
