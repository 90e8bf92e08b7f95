#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "api/check.h"
#include "api/peer.h"
#include "contract/routes.h"
#include "http/message.h"
#include "supervisor/lifecycle.h"

namespace paddock::snapshots {
class Snapshots;
}

namespace paddock::transfer {
class Sync;
}

namespace paddock::api {

namespace ports {
class Proxy;
}
class FolderChanges;

// Ends work that a request on another connection has begun.
using Cancellers = std::multimap<std::string, std::function<void()>>;

// What the routes act on. All connections share it.
struct Backend {
  const Facilities& facilities;
  supervisor::Lifecycle& lifecycle;
  snapshots::Snapshots& snapshots;
  transfer::Sync& sync;
  ports::Proxy& ports;
  std::function<Task<Status>()> reload_snapshots;  // reads [snapshots] afresh
  std::function<Task<Checks>()> check_health;
  Cancellers cancellers;
  // When an operator's reading was last recorded, by the sandbox, the actor and the route.
  std::map<Strings, std::int64_t> operators_reads;
  // Watches whose clients poll for the changes, by the sandbox's id and their own.
  std::map<std::string, std::map<std::string, std::shared_ptr<FolderChanges>>> polled_watchers;
};

// One request to the control API, from a known caller.
struct Call {
  const Facilities& facilities;
  supervisor::Lifecycle& lifecycle;
  std::string owner;
  http::Request request;
  Strings parameters;  // the path's segments that the route's '*' stand for
  std::string actor;   // who is calling, for the timeline
  Identity identity;
  Backend& backend;
  // The id of another caller's sandbox that the first parameter names, once an operator is let in.
  std::string overseen;

  // Whether the caller's token reaches a sandbox of that name. Empty stands for all of them.
  bool may_touch(const std::string& name) const { return identity.may_touch(name); }
  // For a part of a request that needs more than its route does.
  Status require(std::string_view scope, std::string_view what) const;

  // The sandbox that the first parameter names: one of the caller's own, or `overseen`.
  Task<Result<supervisor::EntryPtr>> entry() const;
  // Its record as it is now, for a request that only reads.
  Task<Result<store::SandboxRecord>> sandbox() const;
  // Its jail, which in a service is woken if need be.
  Task<Result<std::shared_ptr<session::Session>>> awake() const;

  // Fills a request in from where the operation has it. An upload stays in `request.body`.
  Task<Status> read(const contract::Operation& operation, contract::Fields fields);
};

template <class T>
using Reply = Task<Result<T>>;
// For a handler that makes the response itself, as for a stream.
using RawReply = Reply<http::Response>;

using contract::Nothing;
inline constexpr Nothing nothing;

http::Response json_response(const Json& body, int status = 200);
http::Response error_response(const Error& error);

}  // namespace paddock::api
