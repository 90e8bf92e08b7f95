#include "session/output_recorder.h"

#include "base/log.h"
#include "store/store.h"

namespace paddock::session {
namespace {

constexpr Duration batch_time = 250ms;

std::string key_of(std::int64_t process, size_t stream) {
  return fmt::format("{}.{}", process, stream);
}

}  // namespace

void OutputRecorder::add(const std::shared_ptr<Process>& process, bool adopted) {
  sources_[process->id()] = {process, adopted};
  resuming_ = resuming_ || adopted;
  process->keep_from({});
}

void OutputRecorder::on_output(std::int64_t id) {
  const auto found = sources_.find(id);
  if (found != sources_.end()) take(found->second);
}

void OutputRecorder::on_exit(std::int64_t id, std::function<void()> then) {
  const auto found = sources_.find(id);
  if (found == sources_.end()) {
    then();
    return;
  }
  found->second.exited = true;
  found->second.then = std::move(then);
  due_ = urgent_ = true;
  changed_.notify();
}

void OutputRecorder::close() {
  closed_ = due_ = urgent_ = true;
  changed_.notify();
}

void OutputRecorder::take(Source& source) {
  if (resuming_) return;
  for (const size_t stream : {1, 2}) {
    const StreamLog& log = source.process->log(stream);
    std::uint64_t& at = source.taken[stream];
    const auto skip_to = [&](std::uint64_t offset) {
      if (offset > at) omitted_ += static_cast<std::int64_t>(offset - std::exchange(at, offset));
    };
    skip_to(log.start());
    if (at < log.end() && kept_ < limit_) {
      std::string bytes = log.read_at(at, limit_ - kept_);
      if (!source.exited && !closed_ && kept_ + std::ssize(bytes) < limit_)
        bytes.resize(store::whole_characters(bytes));
      at += bytes.size();
      kept_ += std::ssize(bytes);
      source.waiting[stream] += bytes;
      if (!std::exchange(due_, true)) changed_.notify();
    }
    if (kept_ >= limit_) skip_to(log.end());
  }
}

Task<> OutputRecorder::resume() {
  const auto stored = co_await store_.call(store::load_output_progress, sandbox_);
  if (!stored) log_line(stored.error().message);
  const Json progress = stored ? *stored : Json();
  kept_ = number_of(progress, "kept");
  omitted_ = number_of(progress, "omitted");
  for (auto& [id, source] : sources_) {
    for (const size_t stream : {1, 2}) {
      if (source.adopted) source.taken[stream] = number_of(progress, key_of(id, stream));
    }
  }
  resuming_ = false;
  due_ = true;
}

void OutputRecorder::fill(store::OutputBatch& batch) {
  JsonObject progress;
  for (auto& [id, source] : sources_) {
    take(source);
    for (const size_t stream : {1, 2}) {
      progress[key_of(id, stream)] = source.taken[stream];
      if (!source.waiting[stream].empty())
        batch.pieces.push_back({id, stream, std::exchange(source.waiting[stream], "")});
    }
  }
  if (closed_ && omitted_ > 0)
    batch.omitted =
        events::OutputOmitted{.bytes = std::exchange(omitted_, 0), .max_output = limit_};
  progress["kept"] = kept_;
  progress["omitted"] = omitted_;
  batch.progress = std::move(progress);
  due_ = urgent_ = false;
}

Task<bool> OutputRecorder::write(store::OutputBatch& batch) {
  fill(batch);
  std::vector<std::int64_t> finished;
  for (const auto& [id, source] : sources_) {
    if (source.exited) finished.push_back(id);
  }
  if (!batch.pieces.empty() || batch.omitted || omitted_ > 0) {
    const Status stored = co_await store_.call(store::record_output, sandbox_, batch);
    if (!stored) {
      log_line(stored.error().within("cannot write output to the timeline").message);
      co_return false;
    }
  }
  for (const auto& [id, source] : sources_) {
    const auto offset = [&batch, process = id](size_t stream) {
      const Json& value = member(batch.progress, key_of(process, stream));
      return value.is_uint64() ? value.get_uint64() : 0;
    };
    if (kept_ >= limit_ && !due_) {
      source.process->keep_from({0, UINT64_MAX, UINT64_MAX});
    } else {
      source.process->keep_from({0, offset(1), offset(2)});
    }
  }
  for (const std::int64_t id : finished) sources_.extract(id).mapped().then();
  batch = {};
  co_return true;
}

Task<> OutputRecorder::run() {
  if (resuming_) co_await resume();
  store::OutputBatch batch;  // one that fails is tried again, with whatever has come since
  for (bool last = false; !last;) {
    while (!due_) co_await changed_.wait();
    if (!urgent_) co_await changed_.wait(batch_time);
    last = closed_;
    const bool written = co_await write(batch);
    if (written || closed_) continue;
    due_ = true;
    co_await changed_.wait(5s);
  }
  sources_.clear();
}

}  // namespace paddock::session
