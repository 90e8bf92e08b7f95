#pragma once

#include "mcp/intake.h"
#include "mcp/messages.h"
#include "mcp/replies.h"
#include "mcp/stage.h"

// What the files of the stage share.

namespace paddock::mcp {

// A longer message is read on a worker.
inline constexpr size_t max_read_in_place = 64 * kib;

// Names the place to which a client sends its messages, or one of those messages.
std::string address_of(const http::Destination& destination, std::string_view target);
std::string key_of(const http::Request& request, std::string_view id);

std::string ticket_key(const std::string& call_digest, const std::string& request_state);

// A tools/call, from when it has been read until it is sent or refused.
struct Stage::Call {
  // Whether there is a verdict by then. A client that has gone gets one at once.
  Task<bool> wait(Duration patience);

  http::Request request;
  std::string server;
  Message message;
  std::string digest;  // of the server, the tool and the arguments
  std::unique_ptr<Intake> intake;
  std::unique_ptr<policy::Hearing> hearing;
  std::optional<policy::Verdict> verdict;
  bool cancelled = false;
  Cleanup listed;
};

// Takes denied tools out of one reply, and records the results in it.
class Stage::Reader final : public ReplyReader {
 public:
  Reader(Stage& stage, std::string server, const http::Request& request)
      : stage_(stage),
        server_(std::move(server)),
        destination_(request.destination),
        path_(request.path()) {}
  Reader(const Reader&) = delete;
  ~Reader() override;

  void expect(const Call& call, const std::string& approval);
  Task<std::optional<std::string>> on_message(std::string_view message) override;
  void on_endpoint(const std::string& address) override;

 private:
  struct Expected {
    std::string tool;
    std::string digest;
    std::string approval;
  };

  void issue_ticket(const Expected& call, const std::string& request_state);

  Stage& stage_;
  std::string server_;
  http::Destination destination_;
  std::string path_;
  std::string address_;
  std::map<std::string, Expected> expected_;
};

// The events of a call that waits for a person: signs of life, and then the answer.
class Stage::Waiting final : public http::Body {
 public:
  Waiting(Stage& stage, std::shared_ptr<Call> call) : stage_(stage), call_(std::move(call)) {}
  Task<Result<std::string_view>> read() override;

 private:
  Task<std::string> as_one_event(http::Response response);

  Stage& stage_;
  std::shared_ptr<Call> call_;
  std::int64_t beats_ = 0;
  bool concluded_ = false;
  std::string out_;
  http::Response stream_;
};

// An id as the timeline shows it.
std::string call_name(std::string_view id);

}  // namespace paddock::mcp
