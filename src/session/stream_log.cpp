#include "session/stream_log.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/units.h"

namespace paddock::session {
namespace {

constexpr std::uint64_t block = 64 * kib;
// A pipe refers to the pages that it is given and does not copy them, so they stay past its reach.
constexpr off_t input_kept = 2 * mib;

}  // namespace

StreamLog::StreamLog(Fd file, bool is_input) : file_(std::move(file)) {
  struct stat info{};
  if (fstat(file_.get(), &info) == 0) end_ = static_cast<std::uint64_t>(info.st_size);
  // An input's position marks how much of it has been given, and must not be moved.
  const off_t first =
      is_input ? lseek(file_.get(), 0, SEEK_CUR) - input_kept : lseek(file_.get(), 0, SEEK_DATA);
  start_ = static_cast<std::uint64_t>(std::max<off_t>(0, first)) / block * block;
}

ssize_t StreamLog::take_from(int source, size_t most, bool is_pipe) {
  if (is_pipe) {
    auto offset = static_cast<loff_t>(end_);
    const ssize_t count = splice(source, nullptr, file_.get(), &offset, most, SPLICE_F_NONBLOCK);
    end_ = static_cast<std::uint64_t>(offset);
    return count;
  }
  std::string buffer(most, '\0');
  const ssize_t count = read(source, buffer.data(), buffer.size());
  if (count > 0 && !write_at(end_, {buffer.data(), static_cast<size_t>(count)})) return -1;
  return count;
}

ssize_t StreamLog::give_to(int pipe) {
  const auto given = static_cast<std::uint64_t>(lseek(file_.get(), 0, SEEK_CUR));
  forget_before(given - std::min<std::uint64_t>(given, input_kept));
  if (given >= end_) return 0;
  return splice(file_.get(), nullptr, pipe, nullptr, end_ - given, SPLICE_F_NONBLOCK);
}

Status StreamLog::write_at(std::uint64_t offset, std::string_view bytes) {
  if (offset > end_) return fail(Fault::Invalid, "the stream has only {} bytes", end_);
  // What is there already came with an earlier try.
  bytes.remove_prefix(std::min<std::uint64_t>(bytes.size(), end_ - offset));
  if (pwrite(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(end_)) !=
      static_cast<ssize_t>(bytes.size())) {
    return os_error("cannot keep a stream's bytes");
  }
  end_ += bytes.size();
  return done;
}

std::string StreamLog::read_at(std::uint64_t offset, size_t most) const {
  std::string bytes(std::min<std::uint64_t>(most, end_ - std::min(offset, end_)), '\0');
  const ssize_t count = pread(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
  bytes.resize(static_cast<size_t>(std::max<ssize_t>(count, 0)));
  return bytes;
}

void StreamLog::forget_before(std::uint64_t offset) {
  offset -= offset % block;
  if (offset <= start_) return;
  fallocate(file_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(start_),
            static_cast<off_t>(offset - start_));
  start_ = offset;
}

}  // namespace paddock::session
