#include "base/json_slices.h"

#include "support/testing.h"

namespace paddock {
namespace {

TEST(JsonSlices, KeepTheirSpellingAndTheirPlace) {
  const std::string text = R"( {"a": 1, "l\u0069st" : [ 1.10 , "\"]" , {"b":[]} ] , "a" : 2e0 } )";
  for (const auto find : {value_at, lenient::value_at}) {
    EXPECT_THAT(*split_array(find(text, "list")), ElementsAre("1.10", R"("\"]")", R"({"b":[]})"));
    EXPECT_EQ(replace_slice(text, find(text, "a"), "null"), replace_all(text, "2e0", "null"));
    EXPECT_EQ(replace_slice(text, find(text, "absent"), "null"), text);
    EXPECT_EQ(find("[1]", "a"), "");
  }
  EXPECT_EQ(*lenient::count_members(text), 4U);
}

TEST(JsonSlices, OnlyTheLenientReadersForgive) {
  for (const char* member : {"\"x\":\"\xFF\"", "\"x\":\"\n\"", R"("\ud800":0)", R"("x":NaN)"}) {
    const std::string text = fmt::format(R"({{{},"NÖ":"Iß"}})", member);
    EXPECT_THAT(why(split_object(text)), HasSubstr("invalid JSON")) << member;
    EXPECT_EQ(lenient::value_at(text, "NÖ"), R"("Iß")") << member;
  }
  for (const char* text : {R"({"a":1,})", R"({"a":1}})", R"({"a":1)", R"({a:1})", R"({"a":})"}) {
    EXPECT_THAT(why(lenient::find_value(text, "a")), HasSubstr("invalid JSON")) << text;
  }
}

}  // namespace
}  // namespace paddock
