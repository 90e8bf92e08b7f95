#include "secrets/stand_in.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include "base/crypto.h"
#include "base/log.h"
#include "workspace/tree.h"

namespace paddock::secrets {
namespace {

// The new bytes come first, so that a reader or a crash never finds the file empty.
Status overwrite(const Fd& file, std::string_view bytes) {
  if (lseek(file.get(), 0, SEEK_SET) != 0) return os_error("cannot write it");
  TRY(write_all(file.get(), bytes));
  if (ftruncate(file.get(), std::ssize(bytes)) != 0) return os_error("cannot write it");
  return done;
}

// The jail may have taken its owner's rights away.
Result<Fd> open_own(const std::string& path, int flags) {
  auto file = open_file(path, flags, 0600);
  if (file || file.error().code != EACCES) return file;
  chmod(path.c_str(), 0600);
  return open_file(path, flags, 0600);
}

}  // namespace

bool StandIn::Stamp::may_differ(const std::string& path) {
  struct stat info{};
  if (lstat(path.c_str(), &info) != 0) return true;
  const std::string now = fmt::format("{} {} {}.{}", info.st_ino, info.st_size, info.st_ctim.tv_sec,
                                      info.st_ctim.tv_nsec);
  if (now == last_) return false;
  // A second change within one tick of the file system's clock would not show.
  const std::int64_t tick_ms = info.st_ctim.tv_nsec == 0 ? 2000 : 20;
  const std::int64_t changed_ms = (info.st_ctim.tv_sec * 1000) + (info.st_ctim.tv_nsec / 1'000'000);
  last_ = now_ms() > changed_ms + tick_ms ? now : "";
  return true;
}

Result<std::string> StandIn::digest_of(std::string_view bytes) const {
  ASSIGN(const std::string salt, masker_->salt());
  return hex(hmac_sha256(sha256({salt}), bytes));
}

bool StandIn::is_of(const View& view) const {
  const auto digest = digest_of(view.real);
  return digest && *digest == state.real_digest;
}

Status StandIn::show(const View& view) {
  const std::string& text = view.kind == View::Kind::AsItIs ? view.real : view.masked.text;
  ASSIGN(const Fd file, open_own(file_, O_WRONLY | O_CREAT));
  TRY(overwrite(file, text));
  if (struct stat real{}; lstat(state.path.c_str(), &real) == 0)
    fchmod(file.get(), (real.st_mode & 0777U) | S_IRUSR);
  ASSIGN(state.real_digest, digest_of(view.real));
  ASSIGN(state.shown_digest, digest_of(text));
  return done;
}

Result<std::optional<std::string>> StandIn::edit() {
  if (!state.writable || !own_stamp_.may_differ(file_)) return std::nullopt;
  ASSIGN(const Fd file, open_own(file_, O_RDONLY));
  auto text = read_all(file.get(), max_file_bytes);
  if (!text) return fail(Fault::TooLarge, "it is larger than {}", format_size(max_file_bytes));
  ASSIGN(const std::string digest, digest_of(*text));
  if (digest == state.shown_digest) return std::nullopt;
  own_stamp_.distrust();
  return std::move(*text);
}

Result<std::string> StandIn::read_real() const {
  return workspace::read_plain_file(state.path, max_file_bytes);
}

Status StandIn::write_back(const std::string& edited, const std::string& text) {
  ASSIGN(const Fd file, open_without_links(AT_FDCWD, state.path, O_RDWR | O_NONBLOCK));
  if (workspace::identity_of(file) != state.identity)
    return fail(Fault::Conflict, "it has been replaced");
  ASSIGN(const std::string present, read_all(file.get(), max_file_bytes));
  ASSIGN(const std::string digest, digest_of(present));
  if (digest != state.real_digest) return fail(Fault::Conflict, "it has been changed");
  if (const Status written = overwrite(file, text); !written) {
    ignore(overwrite(file, present));
    return written;
  }
  fsync(file.get());
  ASSIGN(state.real_digest, digest_of(text));
  ASSIGN(state.shown_digest, digest_of(edited));
  return done;
}

}  // namespace paddock::secrets
