#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"

// What a jail is, as plain data. Nothing here is secret. A service's launcher may be of an earlier
// release than its daemon, so the encoding only grows.

namespace paddock::jail {

struct Mount {
  enum class Kind : std::uint8_t { Bind, Device, Tmpfs, Link, File, Proc, Terminals, Mask };

  Kind kind = Kind::Bind;
  std::string target;
  // Bind and Device: a host path without links. Link: where it points. File: the content.
  // Mask: the jail's file that covers it, if not the empty one. It may be `writable` at the target
  // though it is not at its own place.
  std::string source;
  bool writable = false;
  // The source is the user's and not the system's: the jail acts on it with its owner's rights.
  bool personal = false;
  // The target lies in a tree of the jail's own, where it may be created or replaced.
  bool make_target = true;
};

// Zero means no limit.
struct Resources {
  std::int64_t memory = 0;
  std::int64_t millicpus = 0;
  std::int64_t pids = 0;
  Strings required;  // of "memory", "cpus" and "pids", those that are not mere defaults
  std::int64_t file_bytes = 0;
  std::int64_t tmpfs_bytes = 0;
  std::int64_t time_ms = 0;
};

// An empty, read-only file of the jail's, which masks are made of.
inline constexpr const char* empty_file = "/run/paddock/empty";
// What a jail sees in place of the project's files that hold secrets. It is read-only here.
inline constexpr const char* masked_folder = "/run/paddock/masked";
// The generated files in this folder can be executed.
inline constexpr const char* programs_folder = "/run/paddock/bin";

// IPv4 addresses beyond the capture range that lead to the jail's listeners too.
struct Route {
  std::uint32_t network = 0;  // in host order
  std::uint8_t prefix_bits = 32;
};

struct Spec {
  std::string hostname;
  std::uint32_t uid = 0;  // inside the jail; 0 only with `superuser`
  std::uint32_t gid = 0;
  std::vector<Mount> mounts;  // parents before children
  // Every port is captured where the kernel can do it. With this, one that cannot stops the start.
  bool capture_all_ports = false;
  std::vector<Route> routes;
  std::vector<std::uint16_t> forwarded_ports;  // listened for on the jail's loopback
  // Init lets a new file be renamed over a masked one, at a small cost to every rename.
  bool relays_renames = false;
  Resources resources;
  // For a snapshot's build: it is its namespace's root, and has 65,535 other ids to give files to.
  // Its first mount may be that of "/".
  bool superuser = false;
};

// A tree that begins as `lower` and keeps its changes in `upper`. The paths have no links.
struct Overlay {
  std::string target;
  std::string lower;
  std::string upper;
  std::string work;
  bool must_be_mappable = false;  // it is a failure if no jail could be given it
};

struct WindowSize {
  std::uint16_t rows = 24;
  std::uint16_t columns = 80;
};

// The first command's id. The jail ends when it does.
inline constexpr std::int64_t main_command = 1;

struct Command {
  std::int64_t id = main_command;
  Strings arguments;
  StringMap environment;
  std::string folder;
  std::uint32_t umask = 022;
  std::optional<WindowSize> terminal;
  bool merge_stderr = false;  // stderr shares stdout's pipe or terminal, which keeps their order
  // For the main command: no process runs, and it ends when the jail is told to. The init of an
  // earlier release runs `arguments`.
  bool stands_by = false;
  // These two need an init of protocol 2.
  std::int64_t timeout_ms = 0;
  std::string input;  // if there is any, it is all of stdin
};

JsonObject encode(const Spec& spec);
JsonObject encode(const Command& command);
JsonObject encode(const Overlay& overlay);
Overlay decode_overlay(const Json& json);
Spec decode_spec(const Json& json);
Command decode_command(const Json& json);

}  // namespace paddock::jail
