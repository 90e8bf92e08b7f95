#include "cli/client.h"

#include <poll.h>
#include <sys/socket.h>

#include <thread>

#include "base/unix_socket.h"
#include "support/testing.h"

namespace paddock::cli {
namespace {

Task<> get_status(Client& client, Result<contract::DaemonStatus>& outcome) {
  outcome = co_await client.call(routes::get_status());
}

Result<contract::DaemonStatus> call_at(const std::string& socket) {
  setenv("PADDOCK_SOCKET", socket.c_str(), 1);
  const Cleanup restore([] { unsetenv("PADDOCK_SOCKET"); });
  Loop loop;
  ASSIGN(Client client, Client::from_environment(loop));
  Result<contract::DaemonStatus> outcome = contract::DaemonStatus();
  loop.run(get_status(client, outcome));
  return outcome;
}

// What a call gives if the daemon sends these bytes and hangs up.
Result<contract::DaemonStatus> call_answered_with(const std::string& bytes) {
  const Scratch scratch;
  ASSIGN(const Fd listener, listen_unix(scratch.path("socket")));
  const std::jthread daemon([&] {
    ASSERT_TRUE(wait_until_ready(listener.get(), POLLIN, 60000));
    const Fd connection(accept(listener.get(), nullptr, nullptr));
    std::string request(4 * kib, '\0');
    EXPECT_EQ(why(read_some(connection.get(), request.data(), request.size())), "ok");
    EXPECT_EQ(why(write_all(connection.get(), bytes)), "ok");
  });
  return call_at(scratch.path("socket"));
}

std::string error_reply(int status, std::string_view code) {
  const std::string body = fmt::format(R"({{"error":{{"code":"{}","message":"no"}}}})", code);
  return fmt::format("HTTP/1.1 {} X\r\nContent-Length: {}\r\n\r\n{}", status, body.size(), body);
}

TEST(Client, TheCodeGivesAnErrorItsKind) {
  const Error folder = call_answered_with(error_reply(400, "is-folder")).error();
  EXPECT_EQ(folder.kind, Fault::IsFolder);
  EXPECT_EQ(folder.message, "no");
  EXPECT_EQ(call_answered_with(error_reply(400, "invalid")).error().kind, Fault::Invalid);
  EXPECT_EQ(call_answered_with(error_reply(403, "denied")).error().kind, Fault::Denied);
  EXPECT_EQ(call_answered_with(error_reply(400, "of-tomorrow")).error().kind, Fault::Failed);
}

TEST(Client, OnlyAFailedConnectionIsUnreachable) {
  const std::string whole = error_reply(500, "failed");
  EXPECT_EQ(call_answered_with(whole).error().kind, Fault::Failed);
  EXPECT_EQ(call_answered_with(whole.substr(0, whole.size() - 1)).error().kind, Fault::Unreachable);
  EXPECT_EQ(call_answered_with("").error().kind, Fault::Unreachable);
  const Scratch scratch;
  EXPECT_EQ(call_at(scratch.path("absent")).error().kind, Fault::Unreachable);
}

TEST(Client, KnowsEachCodeOfTheContract) {
  const Json contract = *parse_json(*read_file("docs/openapi.json", mib));
  const Strings codes = strings_of(
      contract.at_pointer("/components/schemas/Error/properties/error/properties/code"), "enum");
  EXPECT_EQ(codes.size(), static_cast<size_t>(Fault::Unreachable) + 1);
  for (const std::string& code : codes) EXPECT_EQ(fault_code(fault_with_code(code)), code);
}

}  // namespace
}  // namespace paddock::cli
