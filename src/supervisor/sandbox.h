#pragma once

#include <optional>
#include <string>

#include "jail/spec.h"
#include "policy/profile.h"
#include "store/sandboxes.h"

namespace paddock::supervisor {

// What is fixed when a sandbox is created.
struct Settings {
  std::string home;       // the caller's home folder
  Strings profile_files;  // read-only, where they lie in a writable tree
  bool remove_on_exit = false;

  Json encode() const;
  static Settings decode(const Json& json);
};

// What a later daemon must know about a sandbox's latest jail.
struct JailFacts {
  Strings arguments;
  std::string folder;
  StringMap environment;
  Strings credentials;  // those whose placeholders it was given
  std::int64_t turns_before = 0;
  bool attached = false;

  Json encode() const;
  static JailFacts decode(const Json& json);
};

// A stored record with its JSON read.
struct Sandbox {
  store::SandboxRecord record;
  Settings settings;
  policy::Profile profile;

  static Result<Sandbox> from(store::SandboxRecord record);
};

struct CreateRequest {
  std::string name;  // empty: made from the project's
  std::string project;
  JsonArray profile;
  Settings settings;
};

struct RunRequest {
  Strings arguments;  // empty: the sandbox's last command
  std::string folder;
  StringMap environment;  // the caller's PATH, terminal and locale; nothing else is used
  std::uint32_t umask = 022;
  std::optional<jail::WindowSize> terminal;
  bool merge_stderr = false;
  bool attach = false;  // the caller takes the output, and the command ends if it goes away
};

// Checks the request, and makes the record.
Result<store::SandboxRecord> new_record(const std::string& owner, const CreateRequest& request);

}  // namespace paddock::supervisor
