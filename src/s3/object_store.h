#pragma once

#include <string>

#include "base/async.h"
#include "base/text.h"
#include "http/client.h"
#include "http/sigv4.h"
#include "s3/storage_keys.h"
#include "sandbox/facilities.h"

namespace paddock::s3 {

struct ObjectName {
  std::string bucket;
  std::string key;

  // "s3://BUCKET/KEY"
  static Result<ObjectName> parse(std::string_view url);
  std::string url() const;
};

// The S3 server of the daemon's configuration, reached with the daemon's keys. It is cheap to make.
// Without [storage], every method fails and says so. Passing failures are tried again a few times.
class ObjectStore {
 public:
  explicit ObjectStore(const Facilities& facilities) : facilities_(facilities) {}

  // Each ends with a slash. A caller's holds its sandboxes', and a sandbox's holds its
  // files_prefix(), which alone its jail may be given.
  Result<ObjectName> owner_prefix(const std::string& owner) const;
  Result<ObjectName> sandbox_prefix(const std::string& owner, const std::string& id) const;
  Result<ObjectName> files_prefix(const std::string& owner, const std::string& id) const;

  Task<Status> put(ObjectName name, std::string bytes);
  // Fault::NotFound if it is not there (Fault::Denied, for keys that may not list), and
  // Fault::TooLarge past the limit.
  Task<Result<std::string>> get(ObjectName name, size_t limit);
  // Up to `size` bytes from `offset`; fewer only at the object's end.
  Task<Result<std::string>> get_part(ObjectName name, std::uint64_t offset, size_t size);
  // A file of any size, in parts. It appears whole or not at all.
  Task<Status> put_file(ObjectName name, int file);
  Task<Status> remove(ObjectName name);
  // On the server, for an object of up to 5 GB, which is also the most that one PUT can store.
  Task<Status> copy(ObjectName from, ObjectName to);
  enum class Depth : std::uint8_t { Top, All };
  // The keys in `folder`, which ends with a slash, each without that beginning.
  Task<Result<Strings>> list(ObjectName folder, Depth depth = Depth::Top);

  Task<Result<StorageKeys::Keys>> keys();
  // An unsigned request for the object.
  http::Request request_for(std::string method, const ObjectName& name) const;

 private:
  struct Operation;
  Task<Result<http::Reply>> send(const Operation& operation);
  Task<Status> put_parts(ObjectName name, int file, std::uint64_t size, std::string upload);

  const Facilities& facilities_;
};

}  // namespace paddock::s3
