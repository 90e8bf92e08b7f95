#pragma once

#include <map>
#include <memory>

#include "pipeline/redactor.h"
#include "session/process.h"
#include "store/output.h"
#include "store/store.h"

namespace paddock::session {

// Puts the output of one jail's commands on the timeline, in batches, up to audit.max_output. It
// replaces the jail's secrets, and never holds a command up.
class OutputRecorder {
 public:
  OutputRecorder(store::Store& store, Workers& workers, std::string sandbox, std::int64_t limit)
      : store_(store), workers_(workers), sandbox_(std::move(sandbox)), limit_(limit) {}

  // An adopted command goes on from where the last daemon got to.
  void add(const std::shared_ptr<Process>& process, bool adopted);
  void on_output(std::int64_t id);
  // The command is drained. `then` is called once its output is committed.
  void on_exit(std::int64_t id, std::function<void()> then);
  // All commands are drained.
  void close();

  // Ends after close(), once the last batch has been tried.
  Task<> run(pipeline::Redactor& redactor);

 private:
  struct Source {
    std::shared_ptr<Process> process;
    bool adopted = false;
    bool exited = false;
    std::function<void()> then;
    Process::Position taken{};
    std::array<std::string, 3> waiting;
  };
  // What one stream had for a batch, before its secrets are replaced.
  struct Portion {
    store::OutputPiece piece;
    std::uint64_t end = 0;  // its offset in the stream
    enum class Then : std::uint8_t { More, End, Cut } then = Then::More;
    std::string held;  // its tail, if that could begin a secret

    void redact(const egress::SecretSet& secrets);
  };

  Task<> resume();
  void take(Source& source);
  std::vector<Portion> take_portions();
  Task<> fill(store::OutputBatch& batch, pipeline::Redactor& redactor);
  Task<bool> write(store::OutputBatch& batch, pipeline::Redactor& redactor);

  store::Store& store_;
  Workers& workers_;
  std::string sandbox_;
  std::int64_t limit_;
  std::map<std::int64_t, Source> sources_;
  std::int64_t kept_ = 0;
  std::int64_t omitted_ = 0;
  bool resuming_ = false;
  bool due_ = false;
  bool urgent_ = false;
  bool closed_ = false;
  Signal changed_;
};

}  // namespace paddock::session
