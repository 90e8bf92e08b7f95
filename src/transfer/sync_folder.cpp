#include "transfer/sync_folder.h"

namespace paddock::transfer {

Task<Result<SyncHead>> fetch_sync_head(const Facilities& facilities, s3::ObjectName folder) {
  constexpr size_t max_head_bytes = 32 * mib;
  s3::ObjectStore storage(facilities);
  folder.key += "head";
  CO_ASSIGN(const std::string text, co_await storage.get(folder, max_head_bytes));
  const auto work = [&] { return SyncHead::decode(text); };
  co_return co_await facilities.workers.run(work);
}

s3::ObjectName sync_folder(s3::ObjectName sandbox_prefix) {
  sandbox_prefix.key += "sync/";
  return sandbox_prefix;
}

}  // namespace paddock::transfer
