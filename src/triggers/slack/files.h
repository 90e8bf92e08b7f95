#pragma once

#include "triggers/slack/api.h"

// Files on Slack's side. An error's message is a clause that says why, for people.

namespace paddock::triggers {

inline constexpr size_t max_slack_file_bytes = 25 * mib;
inline constexpr size_t max_slack_files = 10;  // of one run, each way

struct SlackFile {
  std::string name;
  std::string bytes;
};

Task<Result<SlackFile>> download_file(SlackApi& api, std::string id);
Task<Status> upload_file(SlackApi& api, std::string channel, std::string thread, SlackFile file);

// What somebody called a file, as one name in a folder.
std::string plain_file_name(std::string_view name);

}  // namespace paddock::triggers
