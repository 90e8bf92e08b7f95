#include "session/init_channel.h"

namespace paddock::session {

void InitChannel::send(JsonObject message) {
  if (jail().send(std::move(message)) || std::exchange(shared_->is_flushing, true)) return;
  loop_.spawn(flush(shared_));
}

Task<> InitChannel::flush(std::shared_ptr<Shared> shared) {
  co_await shared->connection->flush();
  shared->is_flushing = false;
}

Task<jail::Message> InitChannel::ask(const std::string& type, JsonObject question,
                                     Duration patience) {
  question["type"] = type;
  question["question"] = ++last_question_;
  if (!closed_) send(std::move(question));
  return await_answer(last_question_, patience);
}

Task<jail::Message> InitChannel::await_answer(std::int64_t question, Duration patience) {
  const auto asked = std::chrono::steady_clock::now();
  while (!closed_ && !answers_.contains(question)) {
    const auto waited = std::chrono::floor<Duration>(std::chrono::steady_clock::now() - asked);
    if (waited >= patience) {
      given_up_.insert(question);
      co_return jail::Message();
    }
    const Duration left = patience == forever ? forever : patience - waited;
    co_await answered_.wait(left);
  }
  auto answer = answers_.extract(question);
  if (answer) co_return std::move(answer.mapped());
  co_return jail::Message{last_usage_};
}

Task<Result<jail::Message>> InitChannel::next() {
  for (;;) {
    // What a jail that was taken over said in its greeting comes first.
    jail::Message message;
    if (std::vector<jail::Message>& greeting = jail().commands; !greeting.empty()) {
      message = std::move(greeting.front());
      greeting.erase(greeting.begin());
    } else {
      CO_ASSIGN(message, co_await jail().next());
    }
    if (message.type() == "exited") last_usage_ = member(message.body, "usage");
    if (message.type() != "answer") co_return message;
    const std::int64_t question = number_of(message.body, "question");
    if (given_up_.erase(question) > 0) continue;
    answers_[question] = std::move(message);
    answered_.notify();
  }
}

void InitChannel::close() {
  closed_ = true;
  answered_.notify();
}

}  // namespace paddock::session
