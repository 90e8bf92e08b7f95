#include "workspace/lookout.h"

#include "base/crypto.h"
#include "base/files.h"
#include "support/testing.h"
#include "workspace/restore.h"

namespace paddock::workspace {
namespace {

TEST(Lookout, SparesWhatIsSavedAfterTheCheck) {
  const Scratch folder;
  const std::string root = folder.path();
  const Node old{Node::Type::File, 0600, 3, sha256({"old"})};
  const Node fresh{Node::Type::File, 0600, 3, sha256({"new"})};
  const std::vector<Change> changes{{"added", {}, fresh}, {"calm", old, fresh},
                                    {"deleted", old, {}}, {"early", old, fresh},
                                    {"gone", old, {}},    {"late", old, fresh}};
  const auto save = [&](const std::string& name, std::string_view text) {
    EXPECT_TRUE(replace_file(join_path(root, name), text));
  };
  for (const char* name : {"calm", "deleted", "gone", "late"}) save(name, "old");
  save("early", "own");
  Lookout lookout(root, changes, nullptr);
  save("deleted", "own");
  const Fetch fetch = [&](const Change& change, const Sink& sink) {
    if (change.path == "added" || change.path == "late") save(change.path, "own");
    return sink("new");
  };

  ASSERT_TRUE(write_changes(root, changes, fetch, &lookout));
  EXPECT_EQ(lookout.spared(), (Strings{"deleted", "added", "early", "late"}));
  EXPECT_EQ(list_folder(root), (Strings{"added", "calm", "deleted", "early", "late"}));
  for (const std::string& name : list_folder(root))
    EXPECT_EQ(*read_file(join_path(root, name), 10), name == "calm" ? "new" : "own") << name;
}

}  // namespace
}  // namespace paddock::workspace
