#pragma once

#include "api/ports/page_name.h"
#include "api/ports/passes.h"
#include "api/reception.h"

namespace paddock::api::ports {

// What opens one port for a while, to a program and to a browser.
contract::SharedPort share(const Backend& backend, const Pass& pass);

// Answers one connection to the listener of [ports]. It finds each request's pass, in a header or
// in a cookie, and hands the request to the proxy without it. Nothing of the API
// is served here.
class Pages : public Reception {
 public:
  using Reception::Reception;

  Task<http::Response> handle(http::Request request) override;
  bool has_seen_token() const override { return has_seen_pass_; }

 protected:
  // For a protocol with passes of its own: the one that the request shows, which it then lacks.
  virtual Task<Result<std::optional<Pass>>> take_other_pass(const PageName& page,
                                                            http::Request& request) = 0;

 private:
  RawReply answer(http::Request request);
  RawReply answer_program(std::string token, std::optional<PageName> page, http::Request request);
  RawReply answer_browser(PageName page, http::Request request);
  RawReply follow_link(PageName page, std::string token);
  Result<Pass> read_pass(std::string_view token, const std::optional<PageName>& page) const;
  RawReply forward(Pass pass, std::uint16_t port, http::Request request);

  bool has_seen_pass_ = false;
};

}  // namespace paddock::api::ports
