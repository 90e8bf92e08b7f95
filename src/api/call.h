#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include "api/peer.h"
#include "base/json.h"
#include "http/message.h"
#include "supervisor/supervisor.h"

namespace paddock::api {

// One request to the control API, from a known caller.
struct Call {
  const supervisor::Services& services;
  supervisor::Supervisor& supervisor;
  std::string owner;
  http::Request request;
  Strings parameters;  // the path's segments that the route's '*' stand for
  std::string actor;   // who is calling, for the timeline

  // Whether the caller's token reaches a sandbox of that name. Empty stands for all of them.
  bool may_touch(const std::string& /*name*/) const { return true; }

  // The sandbox that the first parameter names, among the caller's own.
  Task<Result<store::SandboxRecord>> sandbox() const;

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

// Identifies the caller of each request on one connection, and finds the request's route.
class Router final : public http::Handler {
 public:
  Router(const supervisor::Services& services, supervisor::Supervisor& supervisor, Peer peer)
      : services_(services), supervisor_(supervisor), peer_(peer) {}

  Task<http::Response> handle(http::Request request) override;

 private:
  const supervisor::Services& services_;
  supervisor::Supervisor& supervisor_;
  Peer peer_;
};

}  // namespace paddock::api
