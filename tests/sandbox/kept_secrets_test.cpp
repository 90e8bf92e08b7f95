#include "sandbox/kept_secrets.h"

#include "base/text.h"
#include "base/units.h"
#include "support/testing.h"

namespace paddock {
namespace {

// Each KeptSecrets stands for a daemon of its own.
class KeptSecretsTest : public testing::Test {
 protected:
  void SetUp() override {
    const Status kept = keep("first", "name", "value");
    if (!kept && contains(kept.error().message, "cannot use the kernel's keyring"))
      GTEST_SKIP() << kept.error().message;
    ASSERT_EQ(why(kept), "ok");
  }
  void TearDown() override { KeptSecrets(state_.path()).drop_all_but({}); }

  Status keep(const std::string& sandbox, const std::string& name, std::string_view value) {
    KeptSecrets::Values values;
    values.emplace(name, value);
    return KeptSecrets(state_.path()).keep(sandbox, "shelf", values);
  }

  StringMap recalled(const std::string& sandbox) {
    const auto values = KeptSecrets(state_.path()).recall(sandbox, "shelf");
    if (!values) return {{"error", values.error().message}};
    StringMap plain;
    for (const auto& [name, value] : *values) plain[name] = value.reveal();
    return plain;
  }

  Scratch state_;
};

TEST_F(KeptSecretsTest, TakeAnyBytesForMoreJailsThanTheKeyringHasRoomFor) {
  const std::string name("/a:\0b", 5);
  const std::string large = std::string(256 * kib, '\0') + "3:\xFF";
  ASSERT_EQ(why(keep("large", name, large)), "ok");
  ASSERT_EQ(why(keep("empty", "", "")), "ok");
  for (int i = 0; i < 300; ++i) ASSERT_EQ(why(keep(std::to_string(i), "name", "other")), "ok");
  EXPECT_TRUE(recalled("large") == (StringMap{{name, large}}));
  EXPECT_EQ(recalled("empty"), (StringMap{{"", ""}}));
  EXPECT_EQ(recalled("first"), (StringMap{{"name", "value"}}));
  EXPECT_THAT(recalled("unknown"), IsEmpty());
}

TEST_F(KeptSecretsTest, AFileOpensNeitherElsewhereNorOnceTheLastJailHasEnded) {
  const std::string sealed = *read_file(state_.path("kept/first/shelf"), kib);
  state_.write("kept/second/shelf", sealed);
  EXPECT_THAT(recalled("second")["error"], HasSubstr("does not open them"));
  KeptSecrets(state_.path()).drop_all_but({});
  state_.write("kept/first/shelf", sealed);
  EXPECT_THAT(recalled("first")["error"], HasSubstr("has no key"));
}

TEST_F(KeptSecretsTest, AFailedChangeLeavesNothingOutdated) {
  ASSERT_EQ(why(make_private_folders(state_.path("kept/first/shelf.new"))), "ok");
  EXPECT_NE(why(keep("first", "name", "newer")), "ok");
  EXPECT_THAT(recalled("first"), IsEmpty());
}

}  // namespace
}  // namespace paddock
