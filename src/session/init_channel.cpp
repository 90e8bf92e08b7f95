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

Task<jail::Message> InitChannel::ask(const std::string& type, JsonObject question) {
  question["type"] = type;
  question["question"] = ++last_question_;
  if (!closed_) send(std::move(question));
  return await_answer(last_question_);
}

Task<jail::Message> InitChannel::await_answer(std::int64_t question) {
  while (!closed_ && !answers_.contains(question)) co_await answered_.wait();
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
    answers_[question] = std::move(message);
    answered_.notify();
  }
}

void InitChannel::close() {
  closed_ = true;
  answered_.notify();
}

}  // namespace paddock::session
