#pragma once

#include "contract/fields.h"

// A sandbox's files, as its agent sees them.

namespace paddock::contract {

struct JailPath {
  std::string path;

  Fields fields() {
    return {FIELD(path).required().about("In the jail. A relative path starts at the project.")};
  }
};

struct FileToRead : JailPath {
  std::int64_t offset = 0;

  Fields fields() { return extended(JailPath::fields(), {FIELD(offset).about("Bytes to skip.")}); }
};

struct FileToWrite : JailPath {
  std::string mode;

  Fields fields() {
    return extended(JailPath::fields(),
                    {FIELD(mode).about("Three octal digits. Without it, the old file's, or 644.")});
  }
};

struct Written {
  static constexpr auto schema = "Written";
  std::uint64_t bytes = 0;

  Fields fields() { return {FIELD(bytes).about("The size of the upload.")}; }
};

struct FolderToList : JailPath {
  std::int64_t depth = 1;

  Fields fields() {
    return extended(JailPath::fields(),
                    {FIELD(depth).about("How many levels. No link in the folder is followed.")});
  }
};

struct FileTree : JailPath {
  bool recursive = false;

  Fields fields() {
    return extended(JailPath::fields(), {FIELD(recursive).about("With all that is beneath it.")});
  }
};

struct FileMove {
  std::string from;
  std::string to;

  Fields fields() {
    return {FIELD(from).required(),
            FIELD(to).required().about("The new path. A file there is replaced.")};
  }
};

inline constexpr std::string_view about_encoded_text =
    "Only if that is not UTF-8, and so is shown with escapes: its bytes, percent-encoded.";

struct FileInfo {
  static constexpr auto schema = "FileInfo";
  std::string path;
  std::string encoded_path;
  std::string type;
  std::int64_t size = 0;
  std::string mode;
  bool own = false;
  std::int64_t modified_ms = 0;
  std::string target;
  std::string encoded_target;

  Fields fields() {
    return {FIELD(path).about("From the jail's root."),
            FIELD(encoded_path).omissible().about(about_encoded_text),
            FIELD(type).one_of("file folder link other"),
            FIELD(size),
            FIELD(mode).about("In octal."),
            FIELD(own).about("Whether the agent's user owns it."),
            FIELD(modified_ms).about("Since 1970; 0 for an earlier time."),
            FIELD(target).omissible().about("Of a link."),
            FIELD(encoded_target).omissible().about(about_encoded_text)};
  }
};

struct FolderListing {
  static constexpr auto schema = "FolderListing";
  std::vector<FileInfo> entries;

  Fields fields() { return {FIELD(entries).about("By name, each folder before its content.")}; }
};

struct FolderChange {
  std::string change;
  std::string path;  // from the watched folder
  std::string encoded_path;

  Fields fields() {
    return {FIELD(change).one_of("create write remove rename chmod"), FIELD(path),
            FIELD(encoded_path).omissible().about(about_encoded_text)};
  }
};

}  // namespace paddock::contract
