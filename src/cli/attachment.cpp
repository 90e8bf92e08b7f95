#include "cli/attachment.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "base/process.h"
#include "cli/output.h"

namespace paddock::cli {
namespace {

constexpr int reconnect_attempts = 600;

// Empty at the end of the input.
std::string read_input() {
  std::string buffer(64 * kib, '\0');
  for (;;) {
    const auto count = read_some(STDIN_FILENO, buffer.data(), buffer.size());
    if (count) return buffer.substr(0, *count);
    // In the background a terminal gives EIO, since SIGTTIN is blocked.
    if (count.error().code != EIO || tcgetpgrp(STDIN_FILENO) < 0) return {};
    std::this_thread::sleep_for(200ms);
  }
}

}  // namespace

Attachment::Attachment(Client& client, Target target, Fd signals)
    : client_(client),
      target_(std::move(target)),
      signals_(std::move(signals)),
      threads_(client.loop(), 2),
      prompt_(client, target_.sandbox, target_.project) {}

Result<Attachment*> Attachment::create(Client& client, Target target) {
  std::vector<int> numbers{SIGWINCH, SIGCONT, SIGTTIN};
  // One that the caller ignores, as under nohup, stays ignored.
  for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGTSTP}) {
    struct sigaction action{};
    sigaction(number, nullptr, &action);
    if (action.sa_handler != SIG_IGN) numbers.push_back(number);
  }
  ASSIGN(Fd signals, catch_signals(numbers));
  return new Attachment(client, std::move(target), std::move(signals));
}

template <class Reply>
Task<Result<Reply>> Attachment::insist(contract::InvocationFor<Reply> first,
                                       contract::InvocationFor<Reply> again) {
  auto reply = co_await client_.call(std::move(first));
  for (int attempt = 0;
       !reply && reply.error().kind == Fault::Unreachable && attempt < reconnect_attempts;
       ++attempt) {
    co_await sleep_for(100ms);
    reply = co_await client_.call(again);
  }
  co_return reply;
}

Task<> Attachment::tell(contract::InvocationFor<contract::Nothing> invocation) {
  ignore(co_await insist(invocation, invocation));
}

Task<> Attachment::send_signal(int number, bool group) {
  return tell(routes::send_signal(target_.sandbox, process_, contract::Signalling{number, group}));
}

Task<> Attachment::resize(contract::Window window) {
  return tell(routes::resize_terminal(target_.sandbox, process_, window));
}

Task<> Attachment::close(int stream) {
  return tell(routes::close_stream(target_.sandbox, process_, contract::StreamChoice{stream}));
}

Task<Attachment::Ending> Attachment::run(http::Response output) {
  process_ = output.headers.get("Paddock-Process");
  interactive_ = output.headers.get("Paddock-Terminal") == "1" && Terminal::is_available();
  if (interactive_) terminal_.make_raw();
  if (interactive_ && !target_.owner) {
    co_await resize(Terminal::size());
    co_await send_signal(SIGWINCH, true);  // a full-screen program draws itself again
  }
  client_.loop().spawn(relay_signals());
  client_.loop().spawn(relay_input());

  client_.loop().spawn(follow_output(std::move(output)));
  while (!outcome_) co_await ended_.wait();
  // Keys that are meant for the prompt must not reach the shell.
  co_await prompt_.wait_until_closed();
  broken_.fill(true);
  if (interactive_) terminal_.reset_modes();
  terminal_.restore();
  say_notices();
  if (lost_output_) co_return *lost_output_;
  co_return outcome_.value_or(std::nullopt);
}

void Attachment::say_notices() {
  for (; notices_said_ < notices_.size(); ++notices_said_) say(notices_[notices_said_]);
}

void Attachment::end(Ending outcome) {
  if (!outcome_) outcome_ = std::move(outcome);
  ended_.notify();
}

Task<> Attachment::follow_output(http::Response output) {
  Ending exit = co_await relay_output(*output.body);
  while (!exit) {
    auto again = co_await reconnect();
    if (!again) {
      exit = again.error();
      break;
    }
    exit = co_await relay_output(*again->body);
  }
  end(std::move(exit));
}

Task<Result<http::Response>> Attachment::reconnect() {
  const contract::Secrets secrets{target_.secrets};
  // An onlooker joined part of the way through, and does not know where it stands.
  contract::OutputQuery place;
  if (target_.owner) place = {.own = true, .out = position_[1], .err = position_[2]};
  for (int attempt = 1;; ++attempt) {
    co_await sleep_for(100ms);
    ignore(co_await client_.call(routes::resend_secrets(target_.sandbox, secrets)));
    auto response = co_await client_.send(routes::read_output(target_.sandbox, process_, place));
    if (response) co_return response;
    if (response.error().kind != Fault::Unreachable || attempt == reconnect_attempts) {
      co_return response.error().within("lost the daemon");
    }
  }
}

Task<Attachment::Ending> Attachment::relay_output(http::Body& body) {
  std::string buffer;
  for (;;) {
    CO_ASSIGN(const std::string_view piece, co_await body.read());
    if (piece.empty()) break;
    buffer += piece;
    while (const auto frame = http::take_frame(buffer)) {
      if (frame->kind == http::FrameKind::Exit) {
        CO_ASSIGN(contract::Exit exit, contract::parse<contract::Exit>(frame->data));
        co_return exit;
      }
      co_await take_frame(*frame);
    }
  }
  co_return fail("the output ended early");
}

Task<> Attachment::take_frame(const http::Frame& frame) {
  co_await prompt_.wait_until_closed();
  if (frame.kind == http::FrameKind::Stdout) {
    if (interactive_) terminal_.observe(frame.data);
    co_await write_out(STDOUT_FILENO, frame.data);
  } else if (frame.kind == http::FrameKind::Stderr) {
    co_await write_out(STDERR_FILENO, frame.data);
  } else if (frame.kind == http::FrameKind::Notice) {
    // A screen that the command is drawing would be spoilt, so there they wait until the end.
    notices_.push_back(frame.data);
    if (!interactive_ || position_[1] == 0) say_notices();
  } else if (frame.kind == http::FrameKind::Attention) {
    prompt_.update(frame.data, interactive_);
  } else if (frame.kind == http::FrameKind::Suspended && interactive_) {
    co_await suspend();
  }
}

Task<> Attachment::write_out(int stream, std::string_view bytes) {
  position_[stream] += bytes.size();
  if (broken_[stream]) co_return;
  const auto write = [&] { return write_all(stream, bytes); };
  writing_ = true;
  const Status written = co_await threads_.run(write);
  writing_ = false;
  if (written) co_return;
  broken_[stream] = true;
  if (written.error().code != EPIPE) lost_output_ = written.error().within("the command's output");
  // The command meets a broken pipe of its own, and an onlooker just leaves.

  if (target_.owner) {
    co_await close(stream);
  } else {
    co_await detach();
  }
}

Task<> Attachment::relay_input() {
  for (;;) {
    std::string bytes = co_await threads_.run(read_input);
    if (bytes.empty()) break;
    const auto key = interactive_ ? find_detach_key(bytes) : std::nullopt;
    bytes.resize(key.value_or(bytes.size()));
    // While nothing waits, the key is the command's.
    if (interactive_ && !key && prompt_.is_wanted() && find_prompt_key(bytes)) {
      co_await open_prompt();
      continue;
    }
    if (interactive_) prompt_.notice_input(bytes);
    const contract::InputQuery place{position_[0]};
    const auto sent =
        co_await insist(routes::write_input(target_.sandbox, process_).uploading(bytes),
                        routes::write_input(target_.sandbox, process_, place).uploading(bytes));
    if (key) co_await detach();
    if (key || !sent) co_return;
    position_[0] = sent->offset;
  }

  if (target_.owner) co_await close(STDIN_FILENO);
}

Task<> Attachment::open_prompt() {
  const Prompt::ReadKeys read_keys = [this] { return threads_.run(read_input); };
  const std::function<bool()> is_writing = [this] { return writing_; };
  co_await prompt_.run(read_keys, threads_, is_writing, terminal_);
  // A full-screen program draws itself again when its size changes.
  contract::Window narrower = Terminal::size();
  --narrower.columns;
  co_await resize(narrower);
  co_await sleep_for(50ms);
  co_await resize(Terminal::size());
}

Task<> Attachment::relay_signals() {
  for (;;) {
    signalfd_siginfo info{};
    const auto count = co_await signals_.read(reinterpret_cast<char*>(&info), sizeof info);
    if (!count) co_return;
    const auto number = static_cast<int>(info.ssi_signo);
    if (number == SIGWINCH) {
      if (interactive_) co_await resize(Terminal::size());
    } else if (number == SIGTSTP) {
      if (target_.owner) co_await send_signal(SIGSTOP, true);
      if (!interactive_ || !target_.owner) co_await suspend();
    } else if (number == SIGTTIN || number == SIGCONT) {
      continue;
    } else if (target_.owner) {
      // What the keyboard raises is meant for the whole job, and what kill(1) sends for one
      // process.
      interrupted_ = interrupted_ || (number == SIGINT && info.ssi_code == SI_KERNEL);
      co_await send_signal(number, info.ssi_code == SI_KERNEL);
    } else {
      co_await detach();
    }
  }
}

// Stops this process as its shell expects, and wakes the command when it is continued.
Task<> Attachment::suspend() {
  terminal_.restore();
  kill(getpid(), SIGSTOP);
  if (interactive_ && Terminal::is_available()) {
    terminal_.make_raw();
    co_await resize(Terminal::size());
  }
  co_await send_signal(SIGCONT, true);
}

Task<> Attachment::detach() {
  if (target_.owner) co_await tell(routes::detach(target_.sandbox, process_));
  end(std::nullopt);
}

}  // namespace paddock::cli
