#include "llmproxy/cloud_paths.h"

#include "llmproxy/dialect_testing.h"

namespace paddock::llmproxy {
namespace {

TEST(CloudPaths, VertexNamesTheModelInThePath) {
  const std::string models = "/v1/projects/p/locations/global/publishers/anthropic/models/";
  const Dialect* anthropic = dialect_named("anthropic");
  for (const char* verb : {":rawPredict", ":streamRawPredict"}) {
    const std::string path = fmt::format("{}claude-x@20300101{}", models, verb);
    ASSERT_EQ(dialect_for_path(path), anthropic);
    EXPECT_EQ(anthropic->operation(path), Operation::Generate);
    const auto request = anthropic->parse_request(path, R"({"messages":[]})");
    EXPECT_EQ(request->model, "claude-x@20300101");
    EXPECT_EQ(request->other_models, Strings());
    const auto both = anthropic->parse_request(path, R"({"messages":[],"model":"cheap"})");
    EXPECT_EQ(both->model, "claude-x@20300101");
    EXPECT_EQ(both->other_models, Strings{"cheap"});
  }
  const std::string counting = models + "count-tokens:rawPredict";
  EXPECT_EQ(anthropic->operation(counting), Operation::CountTokens);
  EXPECT_EQ(anthropic->parse_request(counting, R"({"messages":[],"model":"m"})")->model, "m");
  for (const std::string& path :
       {models + ":rawPredict", models + "m:predict", models + "m", models + "a/m:rawPredict",
        std::string("m:rawPredict"), std::string("/publishers/meta/models/m:rawPredict")})
    EXPECT_EQ(dialect_for_path(path), nullptr) << path;
}

}  // namespace
}  // namespace paddock::llmproxy
