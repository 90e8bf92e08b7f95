#pragma once

#include "contract/messages/disk.h"
#include "sandbox/facilities.h"
#include "store/sandbox_record.h"

namespace paddock::operations {

// Where the room went: all of a personal daemon's state folder, or a service's caller's own things.
struct Census {
  struct Part {
    contract::DiskPart shown;
    std::string sandbox;  // an id. An MCP server's parts count for its agent.
    std::string path;     // empty for a share of a file
    std::int64_t used_at = 0;
  };
  struct Member {
    store::SandboxRecord record;
    std::int64_t used_at = 0;
    std::int64_t turns = 0;
    bool is_untouched = false;  // its checkpoints show that no file was changed
  };

  std::vector<Part> parts;
  std::vector<Member> sandboxes;  // the most recently used first
  std::int64_t linked_bytes = 0;

  std::int64_t bytes() const;
};

// It walks every folder, on a worker.
Task<Result<Census>> take_census(const Facilities& facilities, std::string owner);

}  // namespace paddock::operations
