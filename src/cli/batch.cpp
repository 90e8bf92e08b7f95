#include "cli/batch.h"

#include "cli/output.h"
#include "http/frames.h"

namespace paddock::cli {

Task<Result<BatchResult>> run_batch(Client& client, std::string sandbox, JsonObject start,
                                    Fd input) {
  start["attach"] = true;
  start["merge_stderr"] = true;
  CO_ASSIGN(const http::Response response,
            co_await client.send("POST", sandbox_path(sandbox, "/start"), to_text(start)));
  std::string buffer(256 * kib, '\0');
  while (input) {
    CO_ASSIGN(const size_t count, read_some(input.get(), buffer.data(), buffer.size()));
    if (count == 0) break;
    // If the command has stopped reading, its output says why.
    const auto sent = co_await client.call("POST", sandbox_path(sandbox, "/processes/1/input"),
                                           buffer.substr(0, count));
    if (!sent) break;
  }
  ignore(
      co_await client.call("POST", sandbox_path(sandbox, "/processes/1/close"), R"({"stream":0})"));

  CO_ASSIGN(std::string frames, co_await http::read_whole(response.body.get(), 16 * mib));
  BatchResult result;
  while (const auto frame = http::take_frame(frames)) {
    if (frame->kind == http::FrameKind::Stdout) result.output += frame->data;
    if (frame->kind == http::FrameKind::Notice) result.notices.push_back(frame->data);
    if (frame->kind != http::FrameKind::Exit) continue;
    CO_ASSIGN(result.exit, parse_json(frame->data));
  }
  result.exit_code = static_cast<int>(number_of(result.exit, "exit_code", exit_own_failure));
  co_return result;
}

}  // namespace paddock::cli
