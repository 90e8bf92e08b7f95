#pragma once

#include "contract/fields.h"

namespace paddock::contract {

struct Checkpoint {
  std::string id;
  std::string kind;
  std::int64_t turn = 0;
  std::string time;
  bool exact = false;
  std::string tree;
  std::optional<std::string> prompt;

  Fields fields() {
    return {
        FIELD(id),
        FIELD(kind),
        FIELD(turn),
        FIELD(time).time(),
        FIELD(exact),
        FIELD(tree),
        FIELD(prompt).omissible().about("Of a turn that a prompt began: the start of its text.")};
  }
};

struct Progress {
  std::int64_t files = 0;
  std::int64_t bytes = 0;

  Fields fields() { return {FIELD(files), FIELD(bytes)}; }
};

struct Checkpoints {
  std::vector<Checkpoint> checkpoints;
  Strings excluded;
  std::optional<Progress> under_way;
  Strings notices;

  Fields fields() {
    return {FIELD(checkpoints), FIELD(excluded), FIELD(under_way),
            FIELD(notices).about("Of checkpoints that failed.")};
  }
};

struct Span {
  std::string from = "start";
  std::string to;
  Strings path;
  bool ignored = false;

  Fields fields() {
    return {FIELD(from).about("A checkpoint."), FIELD(to).about("A checkpoint, or now."),
            FIELD(path).about("Only this file or folder. It may be repeated."),
            FIELD(ignored).about("1 adds the files that git ignores.")};
  }
};

struct ChangesQuery : Span {
  bool patch = false;
  bool lines = true;
  std::string known;

  Fields fields() {
    return extended(Span::fields(),
                    {FIELD(patch).about("1 adds patches of up to 1 MiB in all, and of up to 64 KiB "
                                        "each unless `path` names the file."),
                     FIELD(lines).about("0 saves the counting of lines."),
                     FIELD(known).about("A `version`. If it still holds, `files` is left empty.")});
  }
};

struct ChangedFile {
  static constexpr auto schema = "ChangedFile";
  std::string path;
  std::string status;
  bool runs_on_host = false;
  std::optional<std::int64_t> added;
  std::optional<std::int64_t> removed;
  std::optional<bool> binary;
  std::optional<std::string> patch;

  Fields fields() {
    return {FIELD(path),
            FIELD(status).one_of("added modified deleted"),
            FIELD(runs_on_host),
            FIELD(added).omissible(),
            FIELD(removed).omissible(),
            FIELD(binary).omissible(),
            FIELD(patch).omissible()};
  }
};

struct Changes {
  std::string from;
  std::string to;
  bool exact = false;
  bool git_changed = false;
  std::vector<ChangedFile> files;
  std::int64_t ignored = 0;
  Strings ignored_runnables;
  Strings left_out;
  Strings notices;
  std::string version;

  Fields fields() {
    return {FIELD(from),
            FIELD(to),
            FIELD(version).about("Differs whenever the files or their patches do."),
            FIELD(exact),
            FIELD(git_changed),
            FIELD(files),
            FIELD(ignored).about("How many changed files are not listed, since git ignores them."),
            FIELD(ignored_runnables).about("Those of them that tools on the host would run."),
            FIELD(left_out).about("What was changed, and is in no checkpoint."),
            FIELD(notices).about("Of checkpoints that failed.")};
  }
};

struct DryRun {
  bool dry_run = false;

  Fields fields() { return {FIELD(dry_run)}; }
};

struct Undo {
  std::string to;
  bool force = false;
  bool dry_run = false;

  bool prompt = false;
  Strings paths;
  bool keep = false;
  Strings confirmed;
  std::string plan;

  Fields fields() {
    return {
        FIELD(to),
        FIELD(force),
        FIELD(dry_run),
        FIELD(prompt).about("Go back to before the last prompt, in place of `to`."),
        FIELD(paths).about("Only these files or folders."),
        FIELD(keep).about("Leave the conflicts as they are, and undo the rest."),
        FIELD(confirmed).about("Conflicts that may be undone, as an earlier reply named them."),
        FIELD(plan).about("From a dry run. Nothing is done unless it is just what that showed.")};
  }
};

struct MovedRef {
  std::string name;
  std::string repository;
  std::string fate;
  std::optional<std::string> now;
  std::optional<std::string> wanted;
  std::int64_t moves = 0;
  Strings log;

  Fields fields() {
    return {FIELD(name),
            FIELD(repository).about("Its git folder."),
            FIELD(fate).one_of("restored kept conflict"),
            FIELD(now),
            FIELD(wanted),
            FIELD(moves).about("How many entries git's log of it has gained."),
            FIELD(log).about("The messages of the last 20 of those.")};
  }
};

struct Undone {
  std::string to;
  bool exact = false;
  std::optional<std::string> saved;
  std::vector<ChangedFile> files;
  Strings kept;
  Strings conflicts;
  Strings refused;
  Strings notices;
  std::optional<std::string> prompt;
  std::vector<MovedRef> refs;
  Strings company;
  Strings left_out;
  Strings moved;
  std::string plan;

  Fields fields() {
    return {
        FIELD(to),
        FIELD(prompt).omissible().about("The start of the prompt that is taken back."),
        FIELD(plan).about("Stands for these changes and conflicts, down to the files' contents."),
        FIELD(refs),
        FIELD(company).about("The other sandboxes that were at work there at the same time."),
        FIELD(exact),
        FIELD(saved).about("The checkpoint of what was there; null if nothing was changed."),
        FIELD(files),
        FIELD(kept),
        FIELD(conflicts),
        FIELD(left_out).about("What was changed, and stays since no checkpoint holds it."),
        FIELD(moved).about("What stays since it was moved from where no checkpoint held it."),
        FIELD(refused).about(
            "Files that stay as they are, since they were saved meanwhile or would lose a key."),
        FIELD(notices).about("Why files were refused or set aside, and what has become of keys.")};
  }
};

struct Node {
  static constexpr auto schema = "Node";
  std::string type;
  std::uint32_t mode = 0;
  std::uint64_t size = 0;
  std::string hash;

  Fields fields() {
    return {FIELD(type).one_of("file link folder"), FIELD(mode), FIELD(size),
            FIELD(hash).about(
                "Base64 of the SHA-256; past 1 MiB, of the SHA-256s of its 1 MiB parts.")};
  }
};

struct OfferedFile {
  std::string path;
  std::optional<Node> first;
  std::optional<Node> after;
  std::vector<std::optional<Node>> known;

  Fields fields() { return {FIELD(path), FIELD(first), FIELD(after), FIELD(known)}; }
};

struct Offered {
  std::string checkpoint;
  bool exact = false;
  Strings left_out;
  bool git_changed = false;
  std::vector<OfferedFile> files;
  Strings notices;

  Fields fields() {
    return {FIELD(checkpoint),  FIELD(exact), FIELD(left_out),
            FIELD(git_changed), FIELD(files), FIELD(notices).about("Of checkpoints that failed.")};
  }
};

struct Applied {
  StringMap versions;

  Fields fields() {
    return {FIELD(versions).about("Names of the client's own, for files and for their versions.")};
  }
};

struct KnownCommits {
  Strings known;

  Fields fields() { return {FIELD(known).about("Ids of commits that need not be sent.")}; }
};

// The line before a pack of commits.
struct Commits {
  std::string head;
  Strings other_branches;
  std::optional<Strings> uncommitted;

  Fields fields() { return {FIELD(head), FIELD(other_branches), FIELD(uncommitted)}; }
};

struct Contents {
  std::string checkpoint;
  Strings paths;

  Fields fields() { return {FIELD(checkpoint), FIELD(paths)}; }
};

}  // namespace paddock::contract
