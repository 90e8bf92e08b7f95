#pragma once

#include <memory>

#include "llmproxy/exchange.h"

namespace paddock::llmproxy {

// Notes in the store whether a committed reply reached its client, which decides what the same
// request means if it comes again.
class Receipt {
 public:
  Receipt(const Exchange& exchange, std::int64_t turn, std::shared_ptr<Cancellation> abandoned);
  Receipt(const Receipt&) = delete;
  ~Receipt() { note(false); }

  // The reply's end has been written to the client's connection.
  void sign() { note(!gone_before_); }

 private:
  void note(bool delivered);

  Context& context_;
  std::int64_t turn_;
  bool is_stock_;
  bool gone_before_;
  bool noted_ = false;
};

// What the gate needs to know of a reply on its way to the client.
struct Handover {
  Context& context;
  const Dialect& dialect;
  std::shared_ptr<Cancellation> abandoned;
  std::int64_t turn = 0;
  bool is_turn = false;  // the reply is that turn's own, and not a copy from the provider's store
  bool is_recording = false;  // it is whole once it has a turn, and never if it `has_failed`
  bool has_failed = false;
  std::unique_ptr<Receipt> receipt;
  std::vector<Cleanup> claims;  // kept while calls wait, so that nothing overtakes them

  void take_over(Exchange& exchange, std::int64_t number);
  void sign() const {
    if (receipt) receipt->sign();
  }
};

// A whole reply that signs for itself.
std::unique_ptr<http::Body> signed_body(std::string bytes, std::unique_ptr<Receipt> receipt);

// Passes a provider's event stream on unchanged, but commits the turn before its last event is
// released. If that fails, the client gets an error event in its place.
std::unique_ptr<http::Body> record_stream(std::unique_ptr<Exchange> exchange,
                                          http::Response& response,
                                          std::shared_ptr<Handover> handover);

}  // namespace paddock::llmproxy
