#include <sys/stat.h>

#include <set>
#include <utility>

#include "base/async.h"
#include "base/files.h"
#include "plan/agent/arrival.h"
#include "workspace/tree.h"

namespace paddock::plan {
namespace {

constexpr size_t max_copied_files = 20000;
constexpr std::int64_t max_copied_bytes = 256 * mib;
constexpr size_t max_shown_in_place = 200;

// Copies, since an agent writes beside its skills and plugins, and a link in them must lead
// somewhere. What is large is shown read-only instead, as a project's dependencies are not masked.
class Copier {
 public:
  explicit Copier(const Arrival& arrival) : arrival_(arrival) {}

  void bring(const std::string& path) {
    const auto real = arrival_.caller.resolve(arrival_.caller.place_of(path));
    const Status copied = real ? copy(path, *real) : real.error();
    if (!copied) return arrival_.leave_out(path, copied.error());
    arrival_.layout.why.emplace(join_path(arrival_.layout.home, path),
                                "a copy of your agent's own set-up");
  }

 private:
  Status copy(const std::string& path, std::string real) {
    struct stat info{};
    if (lstat(real.c_str(), &info) != 0) return os_error("cannot examine it");
    if (S_ISLNK(info.st_mode)) {
      ASSIGN(real, arrival_.caller.resolve(real));
      if (lstat(real.c_str(), &info) != 0) return os_error("cannot examine it");
    }
    if (arrival_.caller.is_covered(path)) return done;
    TRY(arrival_.caller.check(real));
    if (++files_ > max_copied_files || bytes_ > max_copied_bytes) {
      return fail(Fault::TooLarge, "more than {} files or {} would come along", max_copied_files,
                  format_size(max_copied_bytes));
    }
    if (S_ISDIR(info.st_mode)) return copy_folder(path, real);
    if (!S_ISREG(info.st_mode)) return fail("it is no regular file");
    if (std::cmp_greater(info.st_size, secrets::max_file_bytes)) return show(path, real);
    bytes_ += info.st_size;
    ASSIGN(const std::string text, workspace::read_plain_file(real, secrets::max_file_bytes));
    ASSIGN(const std::string masked, arrival_.secrets.mask_file("~/" + path, real, text));
    ASSIGN(const Version version, put_in_home(arrival_.layout.home_source, path, masked, {},
                                              0600 | (info.st_mode & S_IXUSR)));
    arrival_.ledger.loans[path] = {.version = version};
    return done;
  }

  Status copy_folder(const std::string& path, const std::string& real) {
    if (contains(open_, real)) return done;  // a link to a folder above it
    if (arrival_.secrets.is_dependency(name_of(path)) && shown_ < max_shown_in_place)
      return show(path, real);
    open_.push_back(real);
    const Cleanup afterwards([&] { open_.pop_back(); });
    for (const std::string& name : list_folder(real)) {
      if (name == ".git") continue;
      const Status copied = copy(join_path(path, name), join_path(real, name));
      if (!copied && copied.error().kind == Fault::TooLarge) return copied;
      if (!copied) arrival_.leave_out(join_path(path, name), copied.error());
    }
    return done;
  }

  Status show(const std::string& path, const std::string& real) {
    if (++shown_ > max_shown_in_place) return fail("too many large files come before it");
    arrival_.layout.shown[join_path(arrival_.layout.home, path)] = real;
    return done;
  }

  const Arrival& arrival_;
  Strings open_;  // the folders that are being copied
  size_t files_ = 0;
  size_t shown_ = 0;
  std::int64_t bytes_ = 0;
};

}  // namespace

Status bring_copies(const Arrival& arrival, std::string_view settings) {
  const policy::Agent& agent = arrival.sandbox.profile.agent;
  std::set<std::string> paths;
  for (const std::string& glob : agent.copies) {
    for (std::string& path : arrival.caller.matches(glob)) paths.insert(std::move(path));
  }
  for (const std::string& glob : agent.scripts) {
    for (std::string& path : arrival.caller.matches(glob)) {
      if (contains(settings, "/" + name_of(path))) paths.insert(std::move(path));
    }
  }
  // Instructions and hooks must not be what a large folder of plugins crowds out.
  for (const std::string& path : paths) Copier(arrival).bring(path);
  return done;
}

}  // namespace paddock::plan
