#pragma once

#include <sys/types.h>

#include "contract/messages/changes.h"
#include "workspace/manifest.h"
#include "workspace/veil.h"

// Bringing a copy's changes into the project. The daemon says what the copy offers; the client,
// with its user's rights, holds that against the project.

namespace paddock::workspace {

struct Offer {
  std::string path;
  std::optional<Node> first;  // as it was copied
  std::optional<Node> after;
  std::vector<std::optional<Node>> known;  // what it has been, and can be had again
  // The version_of() what was last applied to this project there. The client fills it in.
  std::string applied;

  contract::OfferedFile encode() const;
  static Offer decode(const contract::OfferedFile& file);
};

// What differs in `now` from any of the `earlier` trees, of which the first is the project as it
// was copied. A folder comes before what is in it. What `now` lacks but the `copy` still has was
// left out, and not deleted.
Result<std::vector<Offer>> list_offers(ContentStore& content, const std::string& copy,
                                       const std::vector<Hash>& earlier, const Hash& now);

// A short name for a file's content and mode, or for its absence.
std::string version_of(const std::optional<Node>& node);

// Whether the file or link at `path`, as a jail sees it, holds what `node` does.
bool has_content(const std::string& path, const Node& node, const Veil* veil,
                 TrackedFiles& tracked);

struct ApplyPlan {
  std::vector<Change> changes;
  Strings conflicts;  // what the user has changed too; among `changes`
  Strings blocked;    // what lies behind a link or a file; not among them
  Strings kept;  // what was applied as it is offered, and then changed by the user; nor are these
};

// Whether checkpoints would leave out what is at that absolute path. It does not keep a file from
// taking the place of its folder.
using IsLeftover = std::function<bool(const std::string& path)>;

// With `again`, what would be kept is a conflict.
Result<ApplyPlan> plan_apply(const std::string& root, const std::vector<Offer>& offers,
                             mode_t umask, const Veil* veil, bool again,
                             const IsLeftover& is_leftover);

// Renames the file to one that ends in .before-apply, and returns that; empty if there is no file.
Result<std::string> set_aside(const std::string& root, const std::string& path);

}  // namespace paddock::workspace
