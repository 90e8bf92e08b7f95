#pragma once

#include <deque>
#include <memory>

#include "base/mutex.h"
#include "base/state_folder.h"
#include "config/storage_config.h"
#include "egress/aws.h"

namespace paddock::s3 {

// The daemon's keys for [storage]. A file is read at each use, so that it can be replaced; a
// command is run again shortly before its keys expire.
class StorageKeys {
 public:
  using Keys = std::shared_ptr<const egress::AwsSource>;

  // `config` may be replaced whenever a task is suspended.
  StorageKeys(Loop& loop, Workers& workers, const StateFolder& state,
              const config::StorageConfig& config)
      : loop_(loop), workers_(workers), state_(state), config_(config) {}

  // Keys that have expired are an error.
  Task<Result<Keys>> current();
  // Temporary keys that were current earlier and have not expired, so their URLs still hold.
  Keys earlier(std::string_view id) const;

 private:
  Task<Result<Keys>> from_command(policy::Source source);
  Task<Result<Keys>> read(policy::Source source, Workers& workers);

  Loop& loop_;
  Workers& workers_;
  const StateFolder& state_;
  const config::StorageConfig& config_;
  std::deque<Keys> temporary_;  // newest first

  Mutex running_;
  policy::Source command_;  // the last that ran, what it gave, and until when that is used
  Result<Keys> output_ = Keys();
  std::int64_t run_again_at_ = 0;
};

}  // namespace paddock::s3
