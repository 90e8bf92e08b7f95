#include "api/tools/file_command.h"

namespace paddock::api {
namespace {

// Past this the watch is held up, and the kernel's queue fills.
constexpr size_t max_unread_changes = 10'000;

struct ChangeQueue {
  std::vector<contract::FolderChange> changes;
  bool is_watching = false;
  std::optional<Error> ending;
  Signal changed;
};

Task<Error> gather_changes(FileCommand& command, ChangeQueue& queue, const Cancellation& over) {
  std::string text;
  while (!over.cancelled()) {
    if (queue.changes.size() >= max_unread_changes) {
      co_await queue.changed.wait();
      continue;
    }
    CO_ASSIGN(const std::string_view piece, co_await command.read());
    if (piece.empty() || text.size() > mib) break;
    text += piece;
    const size_t whole = text.rfind('\n') + 1;
    for (const std::string& line : split(std::string_view(text).substr(0, whole), "\n")) {
      CO_ASSIGN(auto change, contract::parse<contract::FolderChange>(line));
      queue.changes.push_back(std::move(change));
    }
    text.erase(0, whole);
    queue.is_watching = true;
    queue.changed.notify();
  }
  co_return fail(Fault::Conflict, "the watch has ended");
}

Task<> fill_queue(std::unique_ptr<FileCommand> command, std::shared_ptr<ChangeQueue> queue,
                  std::shared_ptr<Cancellation> over) {
  const Cleanup wake = over->on_cancel([&] { queue->changed.notify(); });
  queue->ending = co_await gather_changes(*command, *queue, *over);
  queue->changed.notify();
}

class QueuedChanges final : public FolderChanges {
 public:
  QueuedChanges(std::shared_ptr<ChangeQueue> queue, std::shared_ptr<Cancellation> over)
      : queue_(std::move(queue)), over_(std::move(over)) {}
  QueuedChanges(const QueuedChanges&) = delete;
  ~QueuedChanges() override { over_->cancel(); }

  void end() override { over_->cancel(); }

  Task<Result<std::vector<contract::FolderChange>>> next(Duration patience) override {
    const std::shared_ptr<ChangeQueue> queue = queue_;
    if (queue->changes.empty() && !queue->ending && patience > 0ms)
      co_await queue->changed.wait(patience);
    if (const auto ending = queue->ending; ending && queue->changes.empty()) co_return *ending;
    if (!queue->changes.empty()) queue->changed.notify();
    co_return std::exchange(queue->changes, {});
  }

 private:
  std::shared_ptr<ChangeQueue> queue_;
  std::shared_ptr<Cancellation> over_;
};

}  // namespace

Task<Result<std::unique_ptr<FolderChanges>>> follow_changes(Loop& loop,
                                                            std::unique_ptr<FileCommand> command,
                                                            std::shared_ptr<Cancellation> over) {
  const auto queue = std::make_shared<ChangeQueue>();
  loop.spawn(fill_queue(std::move(command), queue, over));
  while (!queue->is_watching && !queue->ending) co_await queue->changed.wait();
  if (!queue->is_watching) co_return queue->ending.value_or(Error());
  co_return std::make_unique<QueuedChanges>(queue, over);
}

}  // namespace paddock::api
