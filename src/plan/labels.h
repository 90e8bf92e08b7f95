#pragma once

#include "base/state_folder.h"
#include "store/sandbox_record.h"

// Caches and projects' folders outlast their sandboxes and are named by hashes. A label says whose
// one is, and lies where no jail can write.

namespace paddock::plan {

struct Label {
  std::string owner;
  std::string project;
  std::int64_t used_at = 0;
};

std::string label_file(const StateFolder& state, const std::string& folder);
// Notes that the sandbox uses the folder now. A failure only leaves the folder without a label.
void write_label(const StateFolder& state, const std::string& folder,
                 const store::SandboxRecord& record);
// Empty if it has none.
Label read_label(const StateFolder& state, const std::string& folder);

}  // namespace paddock::plan
