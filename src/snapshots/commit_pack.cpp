#include "snapshots/commit_pack.h"

#include <fcntl.h>

#include "base/crypto.h"
#include "base/files.h"
#include "base/spool.h"
#include "contract/codecs.h"
#include "contract/messages/changes.h"
#include "snapshots/tool_jail.h"
#include "workspace/branch_delivery.h"
#include "workspace/tree.h"

namespace paddock::snapshots {
namespace {

// Git gets a folder of its own, with links to the agent's data and none of its settings, so it
// runs no program of the agent's.
constexpr const char* packing_script = R"sh(from=/workspace/.git
  [ -d $from ] || { echo it has no git repository of its own; exit 1; }
  export GIT_DIR=/build/git GIT_NO_REPLACE_OBJECTS=1 GIT_OPTIONAL_LOCKS=0
  format=$(timeout 60 git config --file $from/config extensions.objectformat || echo sha1)
  git init --quiet --bare --template= --object-format="$format"
  rm -r git/objects git/refs; mkdir git/info
  for name in objects refs packed-refs shallow index info/exclude; do ln -s $from/$name git/$name; done
  ln -s $from/sharedindex.* git
  timeout 60 head -c 4096 $from/HEAD >git/HEAD
  timeout 60 git rev-parse --quiet --verify 'HEAD^{commit}' >head || { echo its HEAD is at no commit; exit 1; }
  git cat-file --batch-check='%(objecttype) %(objectname)' <known | sed -n 's/^commit /^/p' >had
  cat head had | git pack-objects --quiet --revs --stdout >pack
  sed 's/^/^/' head | cat - had | git log --branches --format=%S --stdin | sort -u >branches
  timeout 60 git --work-tree=/workspace status --porcelain -z --no-renames --ignore-submodules=dirty >status || rm status)sh";

Result<contract::Commits> read_findings(const std::string& folder) {
  constexpr size_t limit = 16 * mib;
  ASSIGN(const std::string head, workspace::read_plain_file(folder + "/head", limit));
  ASSIGN(const std::string branches, workspace::read_plain_file(folder + "/branches", limit));
  contract::Commits commits{std::string(trim(head)), split(printable(branches, "\n"), "\n")};
  if (const auto status = workspace::read_plain_file(folder + "/status", limit)) {
    Strings paths = split(*status, std::string_view("\0", 1));
    // Each follows two letters and a space.
    for (std::string& path : paths) path = printable(path.erase(0, 3));
    commits.uncommitted = std::move(paths);
  }
  return commits;
}

Result<Fd> join_findings_and_pack(const std::string& folder) {
  ASSIGN(contract::Commits commits, read_findings(folder));
  ASSIGN(const Fd pack, open_without_links(AT_FDCWD, folder + "/pack", O_RDONLY | O_NONBLOCK));
  ASSIGN(Fd file, make_spool(parent_of(folder)));
  TRY(write_all(file.get(), to_text(contract::encode(commits)) + "\n"));
  for (std::uint64_t at = 0;; at += mib) {
    ASSIGN(const std::string piece, read_part(pack.get(), at, mib));
    if (piece.empty()) return file;
    TRY(write_all(file.get(), piece));
  }
}

}  // namespace

Task<Result<Fd>> pack_commits(const Facilities& facilities, std::string copy, Strings known) {
  for (const std::string& id : known) {
    if (!workspace::is_object_id(id))
      co_return fail(Fault::Invalid, "\"{}\" is no commit's id", printable(shorten(id, 80)));
  }
  ToolJob job{.folder = join_path(facilities.state.transfers(), hex(random_bytes(8))),
              .script = packing_script};
  job.shown["/workspace"] = std::move(copy);
  const auto prepare = [&]() -> Status {
    TRY(make_private_folders(job.folder));
    return replace_file(job.folder + "/known", join(known, "\n"));
  };
  Status packed = co_await facilities.workers.run(prepare);
  if (packed) packed = co_await run_tool(facilities, job);
  const auto collect = [&]() -> Result<Fd> {
    const Cleanup tidy([&] { ignore(remove_tree(job.folder)); });
    if (!packed) return packed.error().within("cannot read the copy's commits");
    return join_findings_and_pack(job.folder);
  };
  co_return co_await facilities.workers.run(collect);
}

}  // namespace paddock::snapshots
