#include "contract/events/jail.h"
#include "contract/events/network.h"
#include "profiles/loader.h"
#include "store/fork.h"
#include "supervisor/grants.h"
#include "support/testing.h"

namespace paddock::supervisor {
namespace {

// A store with the sandbox "box" of the caller "me", and no jail anywhere.
class Entries : public testing::Test {
 protected:
  Entries() { add("id1", "box"); }

  template <class Function, class... Arguments>
  auto ask_store(Function* function, const Arguments&... arguments) {
    return finish(store.call(function, arguments...));
  }

  template <class T>
  T finish(Task<T> task) {
    std::optional<T> result;
    loop.run(keep_result(std::move(task), result));
    return std::move(*result);
  }

  template <class T>
  static Task<> keep_result(Task<T> task, std::optional<T>& result) {
    result.emplace(co_await std::move(task));
  }

  void add(const std::string& id, const std::string& name, const store::Role& role = {}) {
    const Record record{.id = id, .owner = "me", .name = name, .project = "/p", .role = role};
    EXPECT_EQ(why(ask_store(store::create_sandbox, record, store::MaybeNumber())), "ok");
  }

  EntryPtr find(const std::string& name) { return *finish(registry.find("me", name)); }

  // Lets every task that can go on do so.
  void settle() {
    for (int round = 0; round < 10; ++round) ignore(ask_store(store::list_running_sandboxes));
  }

  // Holds the lock over one trip to the store, and notes what it found.
  Task<> take_a_turn(EntryPtr entry, std::string name) {
    const auto locked = co_await entry->lock();
    turns.push_back(locked ? name + " in" : name + ": " + locked.error().message);
    if (!locked) co_return;
    ignore(co_await store.call(store::list_running_sandboxes));
    turns.push_back(name + " out");
  }

  static Task<> change_later(EntryPtr entry, events::Entry event,
                             std::function<void(Record&)> edit) {
    const store::Change change{std::move(event)};
    EXPECT_EQ(why(co_await entry->stored()->change(change, edit)), "ok");
  }

  Scratch scratch;
  Loop loop;
  store::Store store{loop, std::move(*store::Database::open(scratch.path("paddock.db")))};
  Registry registry{store};
  Strings turns;
};

TEST_F(Entries, AreOneForEachSandboxAndOnlyWhileInUse) {
  {
    const EntryPtr by_name = find("box");
    EXPECT_EQ(find("id1"), by_name);
    EXPECT_EQ(registry.in_use("id1"), by_name);
    EXPECT_THAT(why(finish(registry.find("you", "box"))), HasSubstr("no sandbox is called"));
  }
  EXPECT_EQ(registry.in_use("id1"), nullptr);
  EXPECT_THAT(registry.all_in_use(), IsEmpty());
}

TEST_F(Entries, AreNotMistakenForASandboxThatIsNamedLikeTheirId) {
  add("id2", "id1");
  EXPECT_EQ(find("id1")->record().id, "id1");
  EXPECT_EQ(find("id2")->record().name, "id1");
  EXPECT_EQ((*finish(registry.load("id1")))->record().name, "box");
}

TEST_F(Entries, GiveTheirLockInTheOrderOfAsking) {
  const EntryPtr entry = find("box");
  for (const char* name : {"a", "b", "c"}) loop.spawn(take_a_turn(entry, name));
  {
    const auto first = entry->try_lock();
    ASSERT_TRUE(first);
    settle();
    EXPECT_THAT(turns, IsEmpty());
    EXPECT_TRUE(registry.is_busy());
  }
  // Nobody gets ahead of those who wait, even while nobody holds it.
  EXPECT_THAT(why(entry->try_lock()), HasSubstr("is being started, changed or removed"));
  settle();
  EXPECT_THAT(turns, ElementsAre("a in", "a out", "b in", "b out", "c in", "c out"));
  EXPECT_FALSE(registry.is_busy());
}

TEST_F(Entries, DoNotHandAWaiterTheSandboxThatTookTheName) {
  const EntryPtr old = find("box");
  {
    const auto removing = old->try_lock();
    loop.spawn(take_a_turn(old, "waiter"));
    settle();
    ASSERT_TRUE(ask_store(store::drop_sandbox, std::string("id1")));
    old->move_to(State::Removed);
    add("id2", "box");
  }
  loop.spawn(take_a_turn(find("box"), "newcomer"));
  settle();
  EXPECT_THAT(turns, ElementsAre("waiter: box has been removed", "newcomer in", "newcomer out"));
}

TEST_F(Entries, ThatAreStrandedSayWhyUntilTheyAreTakenOver) {
  const EntryPtr entry = find("box");
  entry->move_to(State::Starting);
  loop.spawn(take_a_turn(entry, "early"));
  settle();
  entry->strand(fail("no descriptors"));
  settle();
  entry->move_to(State::Starting);
  entry->move_to(State::Running);
  loop.spawn(take_a_turn(entry, "late"));
  settle();
  EXPECT_THAT(turns, ElementsAre("early: no descriptors", "late in", "late out"));
  EXPECT_EQ(registry.count_jails(), 1);
}

TEST_F(Entries, LoseNoChangeToAnotherThatOverlapsIt) {
  const EntryPtr entry = find("box");
  loop.run(change_later(entry, events::jail_frozen(),
                        [](Record& record) { record.jail.frozen = "why"; }));
  loop.spawn(
      change_later(entry, events::jail_thawed(), [](Record& record) { record.jail.frozen = ""; }));
  loop.spawn(change_later(entry, events::credential_revoked(),
                          [](Record& record) { record.jail.revoked = {"key"}; }));
  settle();
  for (const Record& record :
       {entry->record(), *ask_store(store::load_sandbox, std::string("id1"))}) {
    EXPECT_EQ(record.jail.frozen, "");
    EXPECT_THAT(record.jail.revoked, ElementsAre("key"));
  }
}

TEST_F(Entries, PassARevocationToAForkThatWasDraftedBeforeIt) {
  const Record draft{.id = "id2", .owner = "me", .name = "fork"};
  loop.run(change_later(find("box"), events::credential_revoked(),
                        [](Record& record) { record.jail.revoked = {"key"}; }));
  const store::ForkPoint from{"id1"};
  EXPECT_EQ(why(ask_store(store::create_fork, draft, store::MaybeNumber(), from)), "ok");
  EXPECT_THAT(find("fork")->record().jail.revoked, ElementsAre("key"));
}

TEST_F(Entries, ShowNoChangeThatWasNotCommitted) {
  const EntryPtr entry = find("box");
  ASSERT_TRUE(ask_store(store::drop_sandbox, std::string("id1")));
  const auto freeze = [](Record& record) { record.jail.frozen = "why"; };
  EXPECT_EQ(why(finish(entry->stored()->change({events::jail_frozen()}, freeze))),
            "the sandbox has been removed");
  EXPECT_EQ(entry->record().jail.frozen, "");
}

TEST_F(Entries, KeepAnEndedJailsViewApartFromTheNextJails) {
  const EntryPtr entry = find("box");
  const auto first = entry->stored()->begin_jail({});
  loop.run(
      change_later(entry, events::Entry(), [](Record& record) { record.jail.folder = "/one"; }));
  const auto second = entry->stored()->begin_jail({});
  loop.run(
      change_later(entry, events::Entry(), [](Record& record) { record.jail.folder = "/two"; }));
  EXPECT_EQ(first->jail.folder, "/one");
  EXPECT_EQ(second->jail.folder, "/two");
}

TEST_F(Entries, CountAgainstMaxRunningFromStartToEndUnlessTheyAreCompanions) {
  config::DaemonConfig config;
  config.launcher = "/run/launcher.sock";
  config.callers["me"].max_running = 1;
  add("id2", "second");
  add("id3", "box.mcp.s", store::Companion{"id1", "s"});
  const EntryPtr first = find("box");
  const EntryPtr second = find("second");
  const EntryPtr companion = find("box.mcp.s");
  const auto verdict = [&](const EntryPtr& entry) {
    return why(check_max_running(config, registry, entry->record()));
  };
  companion->move_to(State::Starting);
  first->move_to(State::Starting);
  EXPECT_EQ(verdict(first), "ok");
  EXPECT_EQ(verdict(companion), "ok");
  second->move_to(State::Starting);
  for (const State next : {State::Running, State::Ending, State::Stopped}) {
    EXPECT_THAT(verdict(second), HasSubstr("max_running is 1"));
    first->move_to(next);
  }
  EXPECT_EQ(verdict(second), "ok");
}

TEST(States, AJailCannotBeSkippedAndRemovalIsFinal) {
  EXPECT_TRUE(may_follow(State::Stopped, State::Starting));
  EXPECT_FALSE(may_follow(State::Stopped, State::Running));
  EXPECT_FALSE(may_follow(State::Running, State::Stopped));
  for (const State from : {State::Starting, State::Running, State::Stranded})
    EXPECT_FALSE(may_follow(from, State::Removed));
  for (const State to : {State::Stopped, State::Starting, State::Running, State::Removed})
    EXPECT_FALSE(may_follow(State::Removed, to));
}

TEST(Records, AreReadAsTheFirstReleasesWroteThem) {
  const auto read = [](const std::string& settings) {
    Record record;
    EXPECT_EQ(why(store::decode_columns({settings, "[]", R"({"command":["a"]})"}, record)), "ok");
    Record again;
    EXPECT_EQ(why(store::decode_columns(store::encode_columns(record), again)), "ok");
    return again;
  };
  const Record plain = read(R"({"home":"/h","serves":"","replays":"","builds":""})");
  EXPECT_TRUE(std::holds_alternative<store::Agent>(plain.role));
  EXPECT_EQ(plain.settings.home, "/h");
  EXPECT_THAT(plain.jail.arguments, ElementsAre("a"));
  EXPECT_EQ(read(R"({"serves":"id","server":"s"})").companion()->server, "s");
  EXPECT_EQ(read(R"({"replays":"id","replay_last":7})").replay()->last, 7);
  EXPECT_TRUE(read(R"({"builds":"/b","as_root":true})").build()->as_root);

  Record damaged;
  EXPECT_THAT(why(store::decode_columns({"{}", "{}", "{}"}, damaged)), HasSubstr("list of layers"));
}

}  // namespace
}  // namespace paddock::supervisor
