#include "egress/graphql_gate.h"

#include "support/testing.h"

namespace paddock::egress {
namespace {

TEST(GraphqlGate, QueriesAreReads) {
  for (
      const char* body :
      {R"({"query": "{viewer{login}}"})",
       R"({"query": "fragment f on A{viewerSubscription} query Q{...f}", "variables": {"a": "mutation"}})"})
    EXPECT_TRUE(is_graphql_read(body)) << body;
}

TEST(GraphqlGate, NoSpellingOfAChangeIsOne) {
  for (const char* body :
       {R"({"query": "mutation{a}"})",
        R"({"query": "query A{a},mutation B{b}", "operationName": "B"})",
        R"({"query": "\u006dutation{a}"})", R"({"query": "subscription{a}"})",
        R"({"query": "mutation{a}", "query": "{a}"})",
        R"({"query": "{a}", "Query": "mutation{a}"})", R"({"query": "{a}", "id": "stored"})",
        R"([{"query": "{a}"}])", R"({"query": 1})", ""})
    EXPECT_FALSE(is_graphql_read(body)) << body;
}

}  // namespace
}  // namespace paddock::egress
