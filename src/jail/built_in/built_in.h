#pragma once

#include "jail/spec.h"

// Commands that init forks without an exec, so that work on a jail's files needs no program in its
// image. Each is confined like any other command. One that fails says why on stderr, and exits with
// the nearest errno.
//
//   read PATH OFFSET        the bytes
//   inspect PATH            a line of contract::FileInfo
//   list PATH DEPTH MOST    such a line for each entry, up to MOST
//   watch PATH RECURSIVE    an empty line once it watches, then lines of contract::FolderChange
//   make-folder PATH, move PATH TO    the line of the result
//   remove PATH RECURSIVE
//   stage PATH PART         stdin goes to the file PART, beside PATH
//   commit PATH PART MODE, discard PATH PART
//   pack PATH               with tar, as are those that follow
//   stage-archive PATH PART, check-archive PATH PART, unpack PATH PART, discard-archive PATH PART

namespace paddock::jail {

// The start of each PART.
inline constexpr std::string_view upload_prefix = ".paddock-upload-";
// A variable of the command: the mount points, between colons, beneath which nothing may be made
// since it would not last.
inline constexpr const char* fleeting_variable = "FLEETING";
// The exit code where init is of an earlier release, which looks for a program without a name.
inline constexpr int no_built_ins = 127;

// The arguments begin with an empty one, which those of no other command can.
Command built_in_command(Strings words, std::string folder);
bool is_built_in(const Command& command);

// In the child, once it has only its three streams and is in its folder.
[[noreturn]] void run_built_in(const Command& command);

}  // namespace paddock::jail
