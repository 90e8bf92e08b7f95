#pragma once

#include <sys/stat.h>

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "contract/fields.h"

// A backup is the line "paddock backup 1" and then frames, as in store/frames.h: 'L', the label;
// pieces, 'P'; and 'E' at its end. The items of the pieces are the steps of a walk through the
// state folder. A step is a letter and its fields, with a zero byte after each but the last.

namespace paddock::backup {

inline constexpr std::string_view magic = "paddock backup 1\n";
inline constexpr std::string_view any_magic = "paddock backup ";
inline constexpr char label_frame = 'L';
inline constexpr char piece_frame = 'P';
inline constexpr char end_frame = 'E';

enum class Step : char {
  // Each of these begins a node: NAME, MODE, UID, GID, SECONDS, NANOSECONDS and one more field.
  // UID and GID are empty where they are those of the state folder.
  Folder = 'D',
  File = 'F',     // its size
  Symlink = 'S',  // its target
  Pipe = 'P',
  Whiteout = 'W',  // the device by which an overlay hides a file
  // These belong to the node that was begun last, and has not ended.
  Attribute = 'X',  // NAME, VALUE
  Bytes = 'B',      // OFFSET, BYTES
  End = 'E',
  // A further name of an earlier file: NAME, and that file's path.
  Link = 'L',
};

struct Label {
  std::string release;
  std::string time;  // just before the database was copied
  std::string user;  // who owned the folder

  contract::Fields fields() { return {FIELD(release), FIELD(time), FIELD(user)}; }
};

std::string encode_step(Step step, std::initializer_list<std::string_view> fields);
// The fields of what follows a step's letter.
Result<std::vector<std::string_view>> decode_fields(std::string_view text, size_t count);

struct Owner {
  uid_t user = 0;
  gid_t group = 0;
};

}  // namespace paddock::backup
