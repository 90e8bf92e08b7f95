#pragma once

#include "api/tools/errand.h"
#include "e2b/code/lines.h"
#include "e2b/routes.h"

namespace paddock::e2b {

// What kernels/client.py is asked to do.
struct KernelRequest {
  std::string action;
  std::string context;
  std::string language;
  std::string cwd;
  std::string code;
  StringMap env;

  contract::Fields fields() {
    return {FIELD(action), FIELD(context), FIELD(language), FIELD(cwd), FIELD(code), FIELD(env)};
  }
};

// One run of that program in a jail. All that lasts is in the jail, and so outlives the daemon.
// As a body this is a cell's messages, and destroying it interrupts the cell.
class KernelCall final : public http::Body {
 public:
  // Returns once the program has accepted the request. The caller has been through the gate.
  static Reply<std::unique_ptr<KernelCall>> start(const Call& call,
                                                  std::shared_ptr<session::Session> session,
                                                  const KernelRequest& request);
  KernelCall(api::Errand errand, std::weak_ptr<session::Session> session)
      : errand_(std::move(errand)), session_(std::move(session)) {}

  const Json& reply() const { return reply_; }
  Task<Result<std::string_view>> read() override;

 private:
  Task<Status> read_verdict();
  // Empty once the program has ended well.
  Reply<std::string> next_line();

  api::Errand errand_;
  std::weak_ptr<session::Session> session_;
  KernelLines lines_;
  Json reply_;
  std::string complaint_;  // the end of its stderr
  std::string line_;
  bool has_failed_ = false;
};

}  // namespace paddock::e2b
