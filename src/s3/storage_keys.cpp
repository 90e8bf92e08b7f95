#include "s3/storage_keys.h"

#include <algorithm>

#include "base/log.h"
#include "egress/sources.h"

namespace paddock::s3 {
namespace {

constexpr size_t max_temporary_keys = 32;
// How long a command's output is used if it names no end, and how early it is renewed if it does.
constexpr std::int64_t key_refresh_ms = 300'000;
// However many requests come, the command runs no more often than this.
constexpr std::int64_t key_command_pause_ms = 2000;

bool have_expired(const egress::AwsSource& keys) {
  return now_ms() >= keys.expires_at_ms.value_or(INT64_MAX);
}

}  // namespace

Task<Result<StorageKeys::Keys>> StorageKeys::current() {
  policy::Source source = config_.keys;
  if (!source) source = {"file", state_.path() + "/storage-keys"};
  Result<Keys> keys = Keys();
  if (source.kind == "command") {
    keys = co_await from_command(source);
  } else {
    keys = co_await read(source, workers_);
  }
  if (keys && have_expired(**keys))
    keys = fail("they expired at {}", format_time((*keys)->expires_at_ms.value_or(0)));
  if (!keys) co_return Error{keys.error().within("the keys of [storage]").message};
  co_return keys;
}

StorageKeys::Keys StorageKeys::earlier(std::string_view id) const {
  const auto found = std::ranges::find_if(
      temporary_, [&](const Keys& one) { return one->keys.id == id && !have_expired(*one); });
  return found == temporary_.end() ? nullptr : *found;
}

Task<Result<StorageKeys::Keys>> StorageKeys::from_command(policy::Source source) {
  const Cleanup locked = co_await running_.lock();
  if (source == command_ && now_ms() < run_again_at_) co_return output_;
  Workers apart(loop_, 1);  // it may hang for a minute
  output_ = co_await read(source, apart);
  command_ = source;
  run_again_at_ = now_ms() + key_command_pause_ms;
  if (output_) {
    const std::optional<std::int64_t>& end = (*output_)->expires_at_ms;
    run_again_at_ =
        std::max(run_again_at_, end ? *end - key_refresh_ms : now_ms() + key_refresh_ms);
  }
  co_return output_;
}

Task<Result<StorageKeys::Keys>> StorageKeys::read(policy::Source source, Workers& workers) {
  const auto load = [&]() -> Result<Keys> {
    const egress::Origin origin{home_folder()};
    const bool is_command = source.kind == "command";
    const auto text = egress::read_source(source, origin);
    if (!text && !is_command) return text.error();
    if (!text) {
      // The command's own complaint follows, and a jail may be shown this error.
      const std::string& why = text.error().message;
      log_line("the command of [storage]: " + replace_all(why, "\n", ": "));
      return fail("its command: {}", why.substr(0, why.find('\n')));
    }
    auto parsed = egress::parse_aws_keys(*text, "");
    if (parsed) return std::make_shared<const egress::AwsSource>(std::move(*parsed));
    return parsed.error().within(is_command ? "its command" : egress::file_of(source, origin));
  };
  CO_ASSIGN(Keys keys, co_await workers.run(load));
  std::erase_if(temporary_, [&](const Keys& one) { return one->keys.id == keys->keys.id; });
  if (keys->expires_at_ms) temporary_.push_front(keys);
  if (temporary_.size() > max_temporary_keys) temporary_.pop_back();
  co_return keys;
}

}  // namespace paddock::s3
