#include "cli/batch.h"

#include "http/frames.h"

namespace paddock::cli {

Task<Result<BatchResult>> run_batch(Client& client, std::string sandbox, contract::Start start,
                                    Fd input, std::function<Status()> input_is_whole) {
  start.attach = true;
  start.merge_stderr = true;
  CO_ASSIGN(const http::Response response,
            co_await client.send(routes::start_sandbox(sandbox, start)));
  std::string buffer(256 * kib, '\0');
  bool is_sent = true;
  while (input && is_sent) {
    CO_ASSIGN(const size_t count, read_some(input.get(), buffer.data(), buffer.size()));
    if (count == 0) break;
    // If the command has stopped reading, its output says why.
    const auto sent = co_await client.call(
        routes::write_input(sandbox, contract::main_command).uploading(buffer.substr(0, count)));
    is_sent = static_cast<bool>(sent);
    if (!sent && sent.error().kind != Fault::Conflict && sent.error().kind != Fault::NotFound)
      co_return sent.error();
  }
  if (is_sent && input_is_whole) CO_TRY(input_is_whole());
  const contract::StreamChoice its_input{0};
  if (is_sent)
    ignore(co_await client.call(routes::close_stream(sandbox, contract::main_command, its_input)));

  CO_ASSIGN(std::string frames, co_await http::read_whole(response.body.get(), 16 * mib));
  BatchResult result;
  while (const auto frame = http::take_frame(frames)) {
    if (frame->kind == http::FrameKind::Stdout) result.output += frame->data;
    if (frame->kind == http::FrameKind::Notice) result.notices.push_back(frame->data);
    if (frame->kind != http::FrameKind::Exit) continue;
    CO_ASSIGN(result.exit, contract::parse<contract::Exit>(frame->data));
  }

  co_return result;
}

}  // namespace paddock::cli
