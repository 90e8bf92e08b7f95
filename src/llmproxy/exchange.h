#pragma once

#include <memory>
#include <string>

#include "http/message.h"
#include "llmproxy/dialect.h"
#include "store/timeline.h"

namespace paddock::llmproxy {

inline constexpr size_t max_request_bytes = 32 * mib;  // the provider's own limit
inline constexpr size_t max_reply_bytes = 64 * mib;

// One model request on its way to becoming a turn.
class Exchange {
 public:
  Exchange(const Dialect& dialect, store::Timeline timeline, store::TurnFacts facts)
      : dialect_(dialect), timeline_(std::move(timeline)), facts_(std::move(facts)) {}
  Exchange(const Exchange&) = delete;

  const Dialect& dialect() const { return dialect_; }

  // Takes the body, and puts `earlier` messages before its own. This is the costly step, and may
  // run on a worker.
  Status set_request(std::string body, const Strings& earlier);
  const std::string& body() const { return body_; }

  // Keeps the conversation for this exchange until it is committed or has failed.
  void hold(Cleanup claim) { claim_ = std::move(claim); }

  // Returns the turn's number.
  Task<Result<std::int64_t>> commit(store::Reply reply);
  // Records why there is no turn. The task does not need the exchange.
  Task<> give_up(std::string_view kind, int status, std::string_view why);

 private:
  const Dialect& dialect_;
  store::Timeline timeline_;
  store::TurnFacts facts_;
  std::string body_;
  store::RequestParts parts_;
  Cleanup claim_;
};

// Passes a provider's event stream on unchanged, but commits the turn before its last event is
// released. If that fails, the client gets an error event in its place.
std::unique_ptr<http::Body> record_stream(Loop& loop, std::unique_ptr<Exchange> exchange,
                                          std::unique_ptr<http::Body> source);

}  // namespace paddock::llmproxy
