#pragma once

#include "contract/messages/sandboxes.h"

namespace paddock::contract {

struct Fork {
  std::string name;
  std::string at;

  Fields fields() {
    return {FIELD(name).required(),
            FIELD(at).about("A turn's number, cN, start, run, end or last. Without it, now.")};
  }
};

struct Forked : Sandbox {
  static constexpr auto schema = "Forked";
  bool exact = false;
  Strings left_out;

  Fields fields() {
    return extended(
        Sandbox::fields(),
        {FIELD(exact),
         FIELD(left_out).about(
             "Files that it lacks, since the checkpoint left them out; the largest first.")});
  }
};

struct Replay {
  std::string name;
  std::int64_t run = 1;

  Fields fields() { return {FIELD(name), FIELD(run)}; }
};

struct Divergence {
  std::string kind;
  std::int64_t turn = 0;
  std::optional<std::string> expected;
  std::optional<std::string> got;
  Strings paths;

  Fields fields() {
    return {FIELD(kind).one_of("request files missing extra"), FIELD(turn),
            FIELD(expected).omissible(), FIELD(got).omissible(), FIELD(paths).omissible()};
  }
};

struct ReplayReport {
  std::int64_t first_turn = 0;
  std::int64_t last_turn = 0;
  std::int64_t replayed = 0;
  std::optional<Divergence> divergence;

  Fields fields() {
    return {FIELD(first_turn), FIELD(last_turn), FIELD(replayed), FIELD(divergence)};
  }
};

struct Export {
  std::string to;

  Fields fields() {
    return {FIELD(to).about("s3://BUCKET/KEY. Without it the reply is the archive.")};
  }
};

struct Exported {
  std::string url;

  Fields fields() { return {FIELD(url)}; }
};

struct SyncState {
  std::string url;
  bool current = false;
  std::optional<std::string> checkpoint;
  std::optional<std::string> error;

  Fields fields() { return {FIELD(url), FIELD(current), FIELD(checkpoint), FIELD(error)}; }
};

struct Origin {
  std::string from;

  Fields fields() { return {FIELD(from).about("An s3:// URL, in place of the archive.")}; }
};

struct Import : NewSandbox, Origin {
  Fields fields() { return extended(NewSandbox::fields(), Origin::fields()); }
};

// What a sandbox was, apart from its rows and files. An archive begins with it.
struct Label {
  std::string id;
  std::string name;
  Strings command;
  std::string folder;  // of the command, from the project's top
  // Where these were, since an agent files its sessions by path. Neither is ever opened.
  std::string project;
  std::string home;
  std::string forgotten_program;  // the first word of a command that `forget` has deleted

  Fields fields() {
    return {FIELD(id),
            FIELD(name),
            FIELD(command),
            FIELD(folder),
            FIELD(project),
            FIELD(home),
            FIELD(forgotten_program).omissible()};
  }
};

}  // namespace paddock::contract
