#pragma once

#include <map>
#include "mcp/call.h"
#include "mcp/replies.h"
#include "mcp/tickets.h"
#include "policy/profile.h"
#include "store/timeline.h"

namespace paddock::mcp {

// Takes denied tools out of one reply, and records the results in it.
class ResultReader final : public ReplyReader {
 public:
  // Those that read a stream of the HTTP+SSE transport, by where its client's messages go.
  using Streams = std::map<std::string, ResultReader*>;

  // All of these must outlast the reader.
  struct Means {
    const policy::Profile& profile;
    const store::Timeline& timeline;
    Workers& workers;
    Tickets& tickets;
    Streams& streams;
  };

  ResultReader(Means means, std::string server, const http::Request& request)
      : means_(means),
        server_(std::move(server)),
        destination_(request.destination),
        path_(request.path()) {}
  ResultReader(const ResultReader&) = delete;
  ~ResultReader() override;

  void expect(const Call& call, const std::string& approval);
  Task<std::optional<std::string>> on_message(std::string_view message) override;
  void on_endpoint(const std::string& address) override;

 private:
  struct Expected {
    std::string tool;
    std::string digest;
    std::string approval;
  };

  Means means_;
  std::string server_;
  http::Destination destination_;
  std::string path_;
  std::string address_;
  std::map<std::string, Expected> expected_;
};

}  // namespace paddock::mcp
