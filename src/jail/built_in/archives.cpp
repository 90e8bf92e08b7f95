#include <fcntl.h>
#include <unistd.h>

#include "base/process.h"
#include "jail/built_in/file_work.h"

namespace paddock::jail::built_in {
namespace {

Status enter(const std::string& folder) {
  TRY(check_folder(folder));
  return chdir(folder.c_str()) == 0 ? Status(done) : lookup_error();
}

Status replace_stream(int stream, const std::string& path, int flags) {
  ASSIGN(const Fd file, open_file(path, flags | O_NOFOLLOW));
  return dup2(file.get(), stream) >= 0 ? Status(done) : lookup_error();
}

Error become_tar(const Strings& arguments) {
  const Strings environment{"PATH=/usr/bin:/bin", "LC_ALL=C"};
  for (const char* program : {"/usr/bin/tar", "/bin/tar"})
    execve(program, c_array(arguments).data(), c_array(environment).data());
  return refusal(ENOEXEC, "a folder's archive needs tar, which this sandbox's image does not have");
}

}  // namespace

Status pack(const Work& work) {
  TRY(enter(work.path));
  return become_tar({"tar", "-cf", "-", "."});
}

Status check_archive(const Work& work) {
  TRY(enter(work.path));
  TRY(replace_stream(STDIN_FILENO, work.second, O_RDONLY));
  TRY(replace_stream(STDOUT_FILENO, "/dev/null", O_WRONLY));
  return become_tar({"tar", "-tf", "-"});
}

Status unpack(const Work& work) {
  TRY(enter(work.path));
  TRY(replace_stream(STDIN_FILENO, work.second, O_RDONLY));
  unlink(work.second.c_str());
  return become_tar({"tar", "-xf", "-", "--no-same-owner", "--no-overwrite-dir"});
}

}  // namespace paddock::jail::built_in
