#include "http/curl_engine.h"

#include <sys/mman.h>

#include <map>

#include "base/files.h"
#include "http/curl_exchange.h"

namespace paddock::http {
namespace {

constexpr size_t max_roots_bytes = 64 * mib;
constexpr int longest_poll_ms = 60'000;

// libcurl takes one file of authorities, and parses a file, unlike a buffer, only once.
Result<Fd> join_roots(const Strings& files) {
  Fd joined(memfd_create("authorities", MFD_CLOEXEC));
  if (!joined) return os_error("cannot make a memory file");
  for (const std::string& file : files) {
    const auto text = read_file(file, max_roots_bytes);
    if (!text) return fail("cannot read the certificates: {}", text.error().message);
    TRY(write_all(joined.get(), *text + "\n"));
  }
  return joined;
}

}  // namespace

Error overdue(const Call& call) {
  return fail(Fault::Timeout, "no answer came within {}", format_duration(call.timeout));
}

struct CurlEngine::Job {
  const Try& attempt;
  Result<Reply> outcome = Error();
  Signal ended;
};

// libcurl's transfers and kept connections. All but wake() is for the engine's thread.
class CurlEngine::Multi {
 public:
  static Result<std::unique_ptr<Multi>> open(const Strings& roots) {
    ASSIGN(const Libcurl curl, Libcurl::load());
    ASSIGN(Fd joined, join_roots(roots));
    CURLM* handle = curl.multi_init();
    if (handle == nullptr) return fail("cannot set up libcurl");
    return std::make_unique<Multi>(curl, handle, std::move(joined));
  }

  Multi(const Libcurl& curl, CURLM* handle, Fd roots)
      : curl_(curl), handle_(handle), roots_(std::move(roots)) {}
  Multi(const Multi&) = delete;
  ~Multi() {
    running_.clear();
    curl_.multi_cleanup(handle_);
  }

  // Starts the fresh jobs, and returns those that have ended. If there are none, it first waits for
  // the network or for wake().
  std::vector<Job*> step(const std::vector<Job*>& fresh) {
    for (Job* job : fresh) {
      if (const Status started = start(*job); !started) end(*job, started.error());
    }
    int count = 0;
    CURLMcode code = curl_.multi_perform(handle_, &count);
    while (const CURLMsg* message = curl_.multi_info_read(handle_, &count)) {
      if (message->msg != CURLMSG_DONE) continue;
      CURL* easy = message->easy_handle;
      finish(easy, running_.at(easy).exchange->outcome(message->data.result));
    }
    if (code == CURLM_OK && ended_.empty())
      code = curl_.multi_poll(handle_, nullptr, 0, longest_poll_ms, nullptr);
    while (code != CURLM_OK && !running_.empty()) finish(running_.begin()->first, failure(code));
    return std::exchange(ended_, {});
  }

  // Ends the wait of step(), or else the next one.
  void wake() { curl_.multi_wakeup(handle_); }

 private:
  struct Running {
    Job* job;
    std::unique_ptr<CurlExchange> exchange;
  };

  Status start(Job& job) {
    auto exchange = std::make_unique<CurlExchange>(curl_, job.attempt);
    ASSIGN(CURL* const easy, exchange->prepare(path_of(roots_)));
    if (const CURLMcode code = curl_.multi_add_handle(handle_, easy); code != CURLM_OK)
      return failure(code);
    running_[easy] = {&job, std::move(exchange)};
    return done;
  }

  void finish(CURL* easy, Result<Reply> outcome) {
    curl_.multi_remove_handle(handle_, easy);
    end(*running_.at(easy).job, std::move(outcome));
    running_.erase(easy);
  }

  void end(Job& job, Result<Reply> outcome) {
    job.outcome = std::move(outcome);
    ended_.push_back(&job);
  }

  Error failure(CURLMcode code) const { return fail("libcurl: {}", curl_.multi_strerror(code)); }

  Libcurl curl_;
  CURLM* handle_;
  Fd roots_;
  std::map<CURL*, Running> running_;
  std::vector<Job*> ended_;
};

CurlEngine::CurlEngine(Loop& loop, Strings roots) : loop_(loop), roots_(std::move(roots)) {}

CurlEngine::~CurlEngine() {
  if (multi_) multi_->wake();
}

Task<Result<Reply>> CurlEngine::send(const Try& attempt) {
  Job job{attempt};
  fresh_.push_back(&job);
  if (unfinished_++ == 0) {
    loop_.spawn(work());
  } else if (multi_) {
    multi_->wake();
  }
  co_await job.ended.wait();
  co_return std::move(job.outcome);
}

Task<Status> CurlEngine::load() {
  if (!thread_) thread_ = std::make_unique<Workers>(loop_, 1);
  std::unique_ptr<Multi> opened;
  const auto open = [&]() -> Status {
    ASSIGN(opened, Multi::open(roots_));
    return done;
  };
  CO_TRY(co_await thread_->run(open));
  multi_ = std::move(opened);
  co_return done;
}

// Jobs change hands only between steps, so the two threads need no lock.
Task<> CurlEngine::work() {
  Status loaded = done;
  if (!multi_) loaded = co_await load();
  while (unfinished_ > 0) {
    std::vector<Job*> jobs = std::exchange(fresh_, {});
    if (loaded) {
      const auto step = [&] { return multi_->step(jobs); };
      jobs = co_await thread_->run(step);
    }
    for (Job* job : jobs) {
      if (!loaded) job->outcome = loaded.error();
      job->ended.notify();
    }
    unfinished_ -= jobs.size();
  }
}

}  // namespace paddock::http
