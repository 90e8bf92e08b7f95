#pragma once

#include <map>
#include <memory>

#include "mcp/call.h"
#include "mcp/intake.h"
#include "mcp/result_reader.h"
#include "mcp/tickets.h"
#include "policy/gate.h"
#include "policy/profile.h"
#include "store/timeline.h"

namespace paddock::mcp {

// The local server that a request to paddock.internal is for; empty if it is for none.
std::string local_server_of(const http::Request& request);

// The stage that holds MCP's tool calls to the profile. Other requests pass it by. It must outlast
// the bodies of its replies.
class Stage final : public http::Handler {
 public:
  // With `local`, `next` serves the profile's own servers, and is given nothing but single messages
  // that have one reading.
  Stage(const policy::Profile& profile, policy::Gate& gate, store::Timeline timeline,
        Workers& workers, http::Handler& next, bool local = false)
      : profile_(profile),
        gate_(gate),
        timeline_(std::move(timeline)),
        workers_(workers),
        next_(next),
        local_(local) {}

  Task<http::Response> handle(http::Request request) override;

 private:
  std::shared_ptr<ResultReader> reader_for(std::string server, const http::Request& request);
  Task<http::Response> inspect(http::Request request, std::string server);
  Task<http::Response> pass(http::Request request, std::string server, bool read);
  Task<http::Response> judge(std::shared_ptr<Call> call);
  Task<> submit(Call& call);
  Task<http::Response> conclude(Call& call);
  Task<http::Response> refuse(std::string server, std::string id, int code, Error error);

  const policy::Profile& profile_;
  policy::Gate& gate_;
  store::Timeline timeline_;
  Workers& workers_;
  http::Handler& next_;
  bool local_;
  http::Allowance held_ = Intake::allowance();
  std::multimap<std::string, Call*> waiting_;
  Tickets tickets_;
  ResultReader::Streams streams_;
};

}  // namespace paddock::mcp
