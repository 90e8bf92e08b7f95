#pragma once

#include "base/fd.h"
#include "base/text.h"

// What the built-in commands do. built_in.h has their operands.

namespace paddock::jail::built_in {

struct Work {
  std::string path;
  std::string second;
  std::string third;
  Strings fleeting;
};

// reading.cpp
Status send_file(const Work& work);
Status inspect(const Work& work);
Status list(const Work& work);
// watching.cpp
Status watch(const Work& work);
// changing.cpp
Status make_folder(const Work& work);
Status move(const Work& work);
Status remove(const Work& work);
Status stage(const Work& work);
Status commit(const Work& work);
Status discard(const Work& work);
Status stage_archive(const Work& work);
Status discard_archive(const Work& work);
// archives.cpp
Status pack(const Work& work);
Status check_archive(const Work& work);
Status unpack(const Work& work);

// These are shared.
inline Error refusal(int code, std::string why) {
  return {std::move(why), Fault::Failed, code};
}
// From errno, for a path that was to be there.
Error lookup_error();
// From the root, without "." and a last slash. Nothing is resolved.
std::string whole_path(const std::string& path);
Status check_folder(const std::string& path);
Status check_regular(mode_t mode);
Result<Strings> sorted_names(const std::string& folder);
Status copy_bytes(int from, int to);

}  // namespace paddock::jail::built_in
