#pragma once

#include <map>
#include <memory>
#include <set>

#include "base/log.h"
#include "jail/connection.h"

namespace paddock::session {

// The talk with one jail's init. Nothing here holds the loop up, however long init is frozen.
class InitChannel {
 public:
  InitChannel(Loop& loop, std::unique_ptr<jail::Connection> connection)
      : loop_(loop), shared_(std::make_shared<Shared>(std::move(connection))) {}

  jail::Connection& jail() const { return *shared_->connection; }

  void send(JsonObject message);
  // Init's answer; after close(), the last usage that it reported. It is empty if none came
  // within `patience`.
  Task<jail::Message> ask(const std::string& type, JsonObject question = {},
                          Duration patience = forever);
  // The next message that is no answer. Answers arrive only while this is awaited.
  Task<Result<jail::Message>> next();
  // When the main command has ended.
  void close();

 private:
  struct Shared {
    explicit Shared(std::unique_ptr<jail::Connection> made) : connection(std::move(made)) {}
    std::unique_ptr<jail::Connection> connection;
    bool is_flushing = false;
  };

  static Task<> flush(std::shared_ptr<Shared> shared);
  Task<jail::Message> await_answer(std::int64_t question, Duration patience);

  Loop& loop_;
  std::shared_ptr<Shared> shared_;
  std::map<std::int64_t, jail::Message> answers_;
  std::set<std::int64_t> given_up_;               // questions whose answers nobody will take
  std::int64_t last_question_ = now_ms() * 1000;  // past those of any earlier daemon
  Json last_usage_;
  bool closed_ = false;
  Signal answered_;
};

}  // namespace paddock::session
