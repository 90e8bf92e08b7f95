#include "session/output_recorder.h"

#include <algorithm>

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

void OutputRecorder::Portion::redact(const egress::SecretSet& secrets) {
  const std::string raw = std::move(piece.bytes);
  if (then == Then::Cut) {
    piece.bytes = secrets.in_cut_text(raw);
    return;
  }
  egress::Scrubber scrubber = secrets.scrubber();
  piece.bytes = scrubber.feed(raw, then == Then::End);
  held = raw.substr(raw.size() - scrubber.held());
}

std::vector<OutputRecorder::Portion> OutputRecorder::take_portions() {
  for (auto& [id, source] : sources_) take(source);
  std::vector<Portion> portions;
  for (auto& [id, source] : sources_) {
    auto then = source.exited || closed_ ? Portion::Then::End : Portion::Then::More;
    if (kept_ >= limit_) then = Portion::Then::Cut;
    for (const size_t stream : {1, 2}) {
      portions.push_back(
          {{id, stream, std::exchange(source.waiting[stream], "")}, source.taken[stream], then});
    }
  }
  return portions;
}

// Output that comes during the waits here is for the next batch: its secrets may not be known yet.
Task<> OutputRecorder::fill(store::OutputBatch& batch, pipeline::Redactor& redactor) {
  std::vector<Portion> portions = take_portions();
  if (closed_ && omitted_ > 0)
    batch.omitted =
        events::OutputOmitted{.bytes = std::exchange(omitted_, 0), .max_output = limit_};
  JsonObject progress{{"omitted", omitted_}};
  std::int64_t kept = kept_;
  due_ = urgent_ = false;

  const auto has_bytes = [](const Portion& portion) { return !portion.piece.bytes.empty(); };
  if (std::ranges::any_of(portions, has_bytes)) {
    co_await redactor.catch_up();
    const auto secrets = redactor.secrets();
    const auto redact = [&] {
      for (Portion& portion : portions) portion.redact(*secrets);
      return done;
    };
    if (secrets) co_await workers_.run(redact);
  }
  // A tail that is held back counts as not taken, so that the next daemon reads it again.
  for (Portion& portion : portions) {
    store::OutputPiece& piece = portion.piece;
    sources_.at(piece.process).waiting[piece.stream].insert(0, portion.held);
    progress[key_of(piece.process, piece.stream)] = portion.end - portion.held.size();
    kept -= std::ssize(portion.held);
    if (!piece.bytes.empty()) batch.pieces.push_back(std::move(piece));
  }
  progress["kept"] = kept;
  batch.progress = std::move(progress);
}

Task<bool> OutputRecorder::write(store::OutputBatch& batch, pipeline::Redactor& redactor) {
  std::vector<std::int64_t> finished;
  for (const auto& [id, source] : sources_) {
    if (source.exited) finished.push_back(id);
  }
  co_await fill(batch, redactor);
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

Task<> OutputRecorder::run(pipeline::Redactor& redactor) {
  if (resuming_) co_await resume();
  store::OutputBatch batch;  // one that fails is tried again, with whatever has come since
  for (bool last = false; !last;) {
    while (!due_) co_await changed_.wait();
    if (!urgent_) co_await changed_.wait(batch_time);
    last = closed_;
    const bool written = co_await write(batch, redactor);
    if (written || closed_) continue;
    due_ = true;
    co_await changed_.wait(5s);
  }
  sources_.clear();
}

}  // namespace paddock::session
