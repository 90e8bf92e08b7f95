#include <sys/mman.h>

#include "session/output_recorder.h"
#include "store/stored.h"
#include "store/timeline.h"

namespace paddock::session {
namespace {

// A secret that the jail has read before Paddock has learnt it.
class LateSecret : public store::History {
 protected:
  Task<> learn_slowly() {
    co_await sleep_for(10ms);
    vault.learn("a-secret-that-comes-late", "PLACEHOLDER");
  }

  // What the timeline gets from a command that prints this and ends.
  std::string recorded(const std::string& output) {
    jail::Message started{JsonObject()};
    for (int log = 0; log < 3; ++log) started.descriptors.emplace_back(memfd_create("log", 0));
    EXPECT_EQ(why(write_all(started.descriptors[1].get(), output)), "ok");
    const auto process = std::make_shared<Process>(loop, 1, mib, Process::Hooks());
    process->on_started(started);
    OutputRecorder recorder(store, workers, "a", mib);
    recorder.add(process, false);
    recorder.close();
    loop.run(recorder.run(redactor));
    const auto events = store::list_events(database, "a", 0, 100);
    return text_of(events->back().payload, "text");
  }

  Task<> clean(std::string& request) { co_await redactor.clean(request, true); }

  Loop loop;
  Workers workers{loop, 1};
  store::Database& database = *db;
  store::Store store{loop, std::move(db)};
  egress::Vault vault;
  pipeline::Redactor redactor{vault, {}, workers, true};
};

TEST_F(LateSecret, IsReplacedInOutputThatWasWrittenBeforeIt) {
  vault.catch_up = [this] { return learn_slowly(); };
  EXPECT_EQ(recorded("KEY=a-secret-that-comes-late\n"), "KEY=PLACEHOLDER\n");
}

TEST_F(LateSecret, IsRecordedIfItIsNeverLearnt) {
  EXPECT_EQ(recorded("KEY=a-secret-that-comes-late\n"), "KEY=a-secret-that-comes-late\n");
}

TEST_F(LateSecret, IsReplacedInARequestThatWasMadeBeforeIt) {
  vault.catch_up = [this] { return learn_slowly(); };
  std::string request = R"({"content":"KEY=a-secret-that-comes-late"})";
  loop.run(clean(request));
  EXPECT_EQ(request, R"({"content":"KEY=PLACEHOLDER"})");
}

}  // namespace
}  // namespace paddock::session
