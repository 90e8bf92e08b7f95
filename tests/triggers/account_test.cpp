#include "triggers/account.h"

#include <gmock/gmock.h>

#include "contract/events/approvals.h"
#include "contract/events/jail.h"

namespace paddock::triggers {
namespace {

TEST(Account, HasTheOutcomeOfAnApprovalThatClosesAfterItsJail) {
  Account account;
  for (const events::Entry& entry :
       {events::jail_started(), events::jail_ended({.exit_code = 137, .reason = "lost"}),
        events::approval_withdrawn({.approval = "a1", .why = "its jail has ended"})}) {
    account.add({.kind = std::string(entry.kind), .payload = entry.payload});
  }
  EXPECT_EQ(account.reason, "lost");
  EXPECT_THAT(account.outcomes["a1"], testing::HasSubstr("its jail has ended"));
}

}  // namespace
}  // namespace paddock::triggers
