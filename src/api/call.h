#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "api/peer.h"
#include "base/json.h"
#include "http/message.h"
#include "supervisor/lifecycle.h"

namespace paddock::snapshots {
class Snapshots;
}

namespace paddock::transfer {
class Sync;
}

namespace paddock::api {

// Ends work that a request on another connection has begun.
using Cancellers = std::multimap<std::string, std::function<void()>>;

// What the routes act on. All connections share it.
struct Backend {
  const Facilities& facilities;
  supervisor::Lifecycle& lifecycle;
  snapshots::Snapshots& snapshots;
  transfer::Sync& sync;
  std::function<Task<Status>()> reload_snapshots;  // reads [snapshots] afresh
  Cancellers cancellers;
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

  // Whether the caller's token reaches a sandbox of that name. Empty stands for all of them.
  bool may_touch(const std::string& name) const { return identity.may_touch(name); }
  // For a part of a request that needs more than its route does.
  Status require(std::string_view scope, std::string_view what) const;

  // The sandbox that the first parameter names, among the caller's own.
  Task<Result<supervisor::EntryPtr>> entry() const;
  // Its record as it is now, for a request that only reads.
  Task<Result<store::SandboxRecord>> sandbox() const;
  // Its jail, which in a service is woken if need be.
  Task<Result<std::shared_ptr<session::Session>>> awake() const;

  // A member that a body may have. The kinds are those of Json; an array holds strings unless
  // `items` says otherwise.
  struct Field {
    std::string_view name;
    boost::json::kind kind;
    boost::json::kind items = boost::json::kind::string;
  };
  // The body as an object. An unknown member, or one of the wrong kind, is an error.
  Task<Result<Json>> json(const std::vector<Field>& fields) const;

  // A whole number from the query.
  Result<std::int64_t> number(std::string_view name, std::int64_t otherwise) const;
};

using Reply = Task<Result<http::Response>>;

struct Route {
  std::string_view method;
  std::string_view path;
  Reply (*answer)(Call&);
};

// All that a client may choose of a new sandbox.
CreateRequest create_request_of(const Json& body);

http::Response json_response(const Json& body, int status = 200);
http::Response empty_response();
http::Response error_response(const Error& error);

std::vector<Route> sandbox_routes();
std::vector<Route> process_routes();
std::vector<Route> history_routes();
std::vector<Route> budget_routes();
std::vector<Route> approval_routes();
std::vector<Route> audit_routes();
std::vector<Route> dashboard_routes();
std::vector<Route> event_routes();
std::vector<Route> file_routes();
std::vector<Route> mcp_routes();
std::vector<Route> contract_routes();
std::vector<Route> checkpoint_routes();
std::vector<Route> change_routes();
std::vector<Route> fork_routes();
std::vector<Route> replay_routes();
std::vector<Route> snapshot_routes();
std::vector<Route> transfer_routes();
std::vector<Route> trigger_routes();
const std::vector<Route>& all_routes();

// Identifies the caller of each request on one connection, and finds the request's route.
class Router final : public http::Handler {
 public:
  Router(Backend& backend, Peer peer)
      : backend_(backend), facilities_(backend.facilities), peer_(peer) {}

  Task<http::Response> handle(http::Request request) override;

  void refuse_all(Error why) { refusal_ = std::move(why); }
  bool has_seen_token() const { return !latest_.digest.empty(); }
  // Whether the configuration no longer gives the latest request's token what it gave.
  bool is_revoked() const;

 private:
  Task<Status> check_client(const http::Request& request) const;
  Reply answer(const Route& route, Call& call) const;

  Backend& backend_;
  const Facilities& facilities_;
  Peer peer_;
  std::optional<Error> refusal_;
  Identity latest_;
};

}  // namespace paddock::api
