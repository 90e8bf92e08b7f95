#pragma once

#include <string>
#include <vector>

#include "base/json.h"
#include "contract/events/jail.h"
#include "store/database.h"

namespace paddock::store {

struct OutputPiece {
  std::int64_t process = 0;
  size_t stream = 0;  // 1 or 2
  std::string bytes;
};

struct OutputBatch {
  std::vector<OutputPiece> pieces;
  std::optional<events::OutputOmitted> omitted;
  Json progress;  // what the next daemon needs in order to go on from here
};

// The events and the progress are one commit, so that no restart doubles any.
Status record_output(Database& database, const std::string& sandbox, const OutputBatch& batch);

// Null until the sandbox's latest jail has had a batch.
Result<Json> load_output_progress(Database& database, const std::string& sandbox);

// The size of `bytes` without a UTF-8 character that its end cuts short.
size_t whole_characters(std::string_view bytes);

}  // namespace paddock::store
