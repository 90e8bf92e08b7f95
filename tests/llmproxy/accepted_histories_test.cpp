#include "llmproxy/calls.h"
#include "llmproxy/dialect_testing.h"

namespace paddock::llmproxy {
namespace {

// Single quotes stand for double ones, and NOTICE for a notice's text.
std::string spelt_out(const std::string& text) {
  return replace_all(replace_all(text, "'", "\""), "NOTICE", notice_opening);
}

Strings hosted_in(const char* dialect, const std::string& tool) {
  const std::string body = spelt_out("{'messages':[],'tools':[" + tool + "]}");
  return dialect_named(dialect)->parse_request("", body)->hosted_tools;
}

std::string mended_input(const std::string& items) {
  return dialect_named("openai-responses")
      ->mended(spelt_out("{'input':[" + items + "]}"))
      .value_or("as it was");
}

TEST(AcceptedHistories, ADeltaAddsOnlyABlocksOwnMembers) {
  const auto reply = assemble(
      *dialect_named("anthropic"),
      spelt_out(data_events(
          {"{'type':'message_start','message':{'id':'m'}}",
           "{'type':'content_block_start','index':0,'content_block':{'type':'thinking'}}",
           "{'type':'content_block_delta','delta':{'thinking':'t','estimated_tokens':5,'new':'x'}}",
           "{'type':'message_stop'}"})));
  ASSERT_EQ(why(reply), "ok");
  EXPECT_THAT(reply->messages[0], HasSubstr(spelt_out("[{'type':'thinking','thinking':'t'}]")));
  EXPECT_EQ(reply->id, "m");
}

TEST(AcceptedHistories, StoredThinkingIsResentWithoutACountAndNotAfterANotice) {
  const std::string stored = spelt_out(
      "{'content':[{'type':'thinking','estimated_tokens':5},{'type':'text','text':'NOTICE'},"
      "{'type':'thinking'},{'type':'tool_use','input':{'estimated_tokens':1}}]}");
  EXPECT_EQ(
      *dialect_named("anthropic")->with_earlier("{}", {stored}),
      spelt_out("{'messages':[{'content':[{'type':'thinking'},{'type':'text','text':'NOTICE'},"
                "{'type':'tool_use','input':{'estimated_tokens':1}}]}]}"));
}

TEST(AcceptedHistories, OnlyThinkingBeforeTheFirstCallOutlastsADenial) {
  const WireReply reply{
      dialect_named("anthropic"), false,
      spelt_out("{'content':[{'type':'thinking','n':1},{'type':'tool_use','name':'a'},"
                "{'type':'redacted_thinking'},{'type':'thinking'},{'type':'tool_use'}]}")};
  EXPECT_EQ(reply.without({"", ""})->bytes, reply.bytes);
  EXPECT_EQ(reply.without({"", "No"})->bytes,
            spelt_out("{'content':[{'type':'thinking','n':1},{'type':'text','text':'No'},"
                      "{'type':'tool_use','name':'a'}]}"));
}

TEST(AcceptedHistories, IdsThatRestOnARefusedCallAreLeftOut) {
  const std::string notice = "{'role':'assistant','content':[{'text':'NOTICE'}]";
  const std::string sealed = "{'type':'reasoning','encrypted_content':'e'";
  const std::string call = "{'type':'function_call'";
  const std::string named = ",'id':'i'}";
  EXPECT_EQ(mended_input(join({sealed + named, notice + named, call + named, sealed + named}, ",")),
            spelt_out("{'input':[" + join({sealed, notice, call, sealed}, "},") + named + "]}"));
  EXPECT_EQ(mended_input(join({sealed + named, call + named, notice + "}"}, ",")), "as it was");
}

TEST(AcceptedHistories, AReferenceToANoticeBecomesItsText) {
  const auto id_of_notice = [](const std::string& store) {
    const WireReply reply{
        dialect_named("openai-responses"), false,
        spelt_out("{'store':" + store + ",'output':[{'type':'function_call','call_id':'c'}]}")};
    const Json refused = *parse_json(reply.without({spelt_out("NOTICE, and why")})->bytes);
    return text_of(array_of(refused, "output").at(0), "id");
  };
  EXPECT_THAT(mended_input("{'id':'rs_1'},{'id':'" + id_of_notice("true") + "'}"),
              AllOf(HasSubstr(spelt_out("'NOTICE, and why'")), Not(HasSubstr("\"id\""))));
  EXPECT_LE(id_of_notice("false").size(), 64U);
}

TEST(AcceptedHistories, ToolsThatTheClientRunsAreNotHosted) {
  for (const std::string type :
       {"computer_toolset_20260801", "browser_toolset_20260801", "wait_20261101"}) {
    EXPECT_THAT(hosted_in("anthropic", "{'type':'" + type + "'}"), IsEmpty());
  }
  EXPECT_THAT(hosted_in("anthropic", "{'type':'mcp_toolset'}"), ElementsAre("mcp"));
  EXPECT_THAT(hosted_in("openai-responses", "{'type':'clock'}"), IsEmpty());
  EXPECT_THAT(hosted_in("openai-responses", "{'type':'video_read','execution':'client'}"),
              IsEmpty());
  EXPECT_THAT(hosted_in("openai-responses", "{'type':'video_read','execution':'server'}"),
              ElementsAre("video_read"));
}

TEST(AcceptedHistories, TheProvidersOwnCallsDoNotComeBeforeTheGate) {
  const WireReply reply{
      dialect_named("openai-responses"), false,
      spelt_out("{'output':[{'type':'clock_call','call_id':'a'},{'type':'program','call_id':'b'},"
                "{'type':'video_read_call','call_id':'c','execution':'server'},"
                "{'type':'video_read_call','call_id':'d','execution':'client'}]}")};
  const Calls calls = *reply.calls();
  ASSERT_EQ(calls.size(), 1U);
  EXPECT_EQ(calls[0].id, "d");
}

}  // namespace
}  // namespace paddock::llmproxy
