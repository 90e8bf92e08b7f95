#include "base/size_notice.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"

namespace paddock {
namespace {

constexpr auto large_state = static_cast<std::int64_t>(5 * 1024 * mib);

// It has the size at the last notice, or the least since, and the time of the last measuring.
std::string size_mark_file(const StateFolder& state) {
  return state.path() + "/size-mark";
}

std::string size_notice_file(const StateFolder& state) {
  return state.path() + "/size-notice";
}

std::optional<std::int64_t> size_in(const std::string& file) {
  const auto text = read_file(file, kib);
  return text ? parse_number(trim(*text)) : std::nullopt;
}

}  // namespace

bool is_due_for_measuring(const StateFolder& state) {
  struct stat info{};
  return stat(size_mark_file(state).c_str(), &info) != 0 ||
         Duration(now_ms()) - std::chrono::seconds(info.st_mtim.tv_sec) >= 24h;
}

Status note_size(const StateFolder& state, std::int64_t bytes) {
  const std::int64_t mark = size_in(size_mark_file(state)).value_or(0);
  const bool has_grown = bytes >= std::max(large_state, 2 * mark);
  if (has_grown) TRY(replace_file(size_notice_file(state), std::to_string(bytes)));
  if (bytes < large_state) unlink(size_notice_file(state).c_str());
  return replace_file(size_mark_file(state),
                      std::to_string(has_grown ? bytes : std::min(mark, bytes)));
}

std::optional<std::string> take_size_notice(const StateFolder& state) {
  const auto bytes = size_in(size_notice_file(state));
  if (!bytes || unlink(size_notice_file(state).c_str()) != 0) return std::nullopt;
  return fmt::format(
      "{} has grown to {}; `paddock df` shows where the room went, and `paddock prune` frees it",
      state.path(), fmt::format("{:.1f} GiB", static_cast<double>(*bytes) / (1024 * mib)));
}

}  // namespace paddock
