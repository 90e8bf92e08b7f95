#include "contract/routes.h"
#include "support/testing.h"

namespace paddock::contract {
namespace {

template <class T>
std::string problem_in(std::string_view text, Sender sender = Sender::Client) {
  return why(decode<T>(*parse_json(text), sender));
}

TEST(Fields, ARequestIsRefusedForWhatCannotBeHonoured) {
  EXPECT_EQ(problem_in<Exec>(R"({"command":["a"],"terminal":{"rows":1},"folder":null})"), "ok");
  EXPECT_EQ(problem_in<Exec>(R"({"comand":["a"]})"), R"(unknown field "comand")");
  EXPECT_EQ(problem_in<Exec>(R"({"terminal":{"row":1}})"), R"("terminal": unknown field "row")");
  EXPECT_EQ(problem_in<Exec>(R"({"command":"a"})"), R"("command": must be of type array)");
  EXPECT_EQ(problem_in<Exec>(R"({"command":[1]})"),
            R"("command": each item: must be of type string)");
  EXPECT_THAT(problem_in<Exec>(R"({"environment":{"A":1}})"), HasSubstr("each value"));
  EXPECT_EQ(problem_in<Stop>(R"({"grace_ms":1.5})"), R"("grace_ms": must be of type integer)");
  EXPECT_EQ(problem_in<Node>(R"({"mode":-1})"), R"("mode": is out of range)");
  EXPECT_EQ(problem_in<Signalling>(R"({"group":true})"), R"("signal" is missing)");
  EXPECT_EQ(problem_in<Answer>(R"({"scope":"always"})"), "ok");
  EXPECT_THAT(problem_in<Answer>(R"({"scope":"ever"})"), HasSubstr("once, sandbox, always"));
}

TEST(Fields, AReplyMayComeFromAnotherRelease) {
  EXPECT_EQ(problem_in<Sandbox>(R"({"state":"new","later":1})", Sender::Daemon), "ok");
  EXPECT_EQ(problem_in<Sandbox>(R"({"turns":"1"})", Sender::Daemon),
            R"("turns": must be of type integer)");
}

TEST(Fields, AnOptionalIsNullUnlessItIsOmissible) {
  EXPECT_EQ(to_text(encode(Attention())),
            R"({"sandbox":"","approvals":[],"frozen":null,"unlisted":[],"listening":[]})");
  EXPECT_EQ(to_text(encode(Divergence{.got = ""})), R"({"kind":"","turn":0,"got":""})");
}

TEST(Fields, APayloadCannotPassForAnEventsOwnMembers) {
  const Event event{1, "T", "k", {{"kind", "forged"}, {"sandbox", "forged"}, {"port", 2}}};
  const JsonObject shown = encode(FeedEvent{event, 3, "box", "i"});
  EXPECT_EQ(text_of(shown, "kind"), "k");
  EXPECT_EQ(text_of(shown, "sandbox"), "box");
  EXPECT_EQ(to_text(decode<FeedEvent>(shown)->payload), R"({"port":2})");
}

TEST(Routes, ACallLeavesOutWhatHasItsDefault) {
  EXPECT_EQ(routes::stop_sandbox("box").body, "{}\n");
  EXPECT_EQ(routes::stop_sandbox("box", Stop{0}).body, "{\"grace_ms\":0}\n");
  EXPECT_EQ(routes::close_stream("box", 1, StreamChoice{0}).body, "{\"stream\":0}\n");
  EXPECT_EQ(routes::remove_sandbox("box").target, "/v1/sandboxes/box");
  EXPECT_EQ(routes::remove_sandbox("box", Removal{true}).target, "/v1/sandboxes/box?force=1");
}

TEST(Routes, AnyTextSurvivesThePathAndTheQuery) {
  const ChangesQuery sent{{"a&b", "", {"x?y=1", "%41 \n"}}, true};
  const std::string target = routes::list_changes("a/b", sent).target;
  const Strings segments = split(target.substr(0, target.find('?')), "/");
  EXPECT_EQ(routes::list_changes.match(segments), Strings{"a/b"});
  EXPECT_EQ(routes::get_diff.match(segments), std::nullopt);
  ChangesQuery got;
  ASSERT_EQ(why(read_query(target, got.fields())), "ok");
  EXPECT_EQ(encode(got), encode(sent));
  EXPECT_EQ(routes::get_sandbox("").target, "/v1/sandboxes/%20");
}

TEST(Routes, ANumberInAQueryMustBeOne) {
  Paging paging;
  EXPECT_EQ(why(read_query("/?after=&other=x", paging.fields())), "ok");
  EXPECT_EQ(why(read_query("/?after=-1", paging.fields())), "after must be a whole number");
}

}  // namespace
}  // namespace paddock::contract
