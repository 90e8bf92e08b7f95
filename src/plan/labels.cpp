#include "plan/labels.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/files.h"
#include "base/log.h"
#include "base/units.h"

namespace paddock::plan {

std::string label_file(const StateFolder& state, const std::string& folder) {
  return fmt::format("{}/labels/{}", state.path(), name_of(folder));
}

// It is not worth a start's waiting for the disk.
void write_label(const StateFolder& state, const std::string& folder,
                 const store::SandboxRecord& record) {
  const std::string path = label_file(state, folder);
  ignore(make_private_folders(parent_of(path)));
  const auto file = open_file(path, O_WRONLY | O_CREAT, 0600);
  const JsonObject label{
      {"owner", record.owner}, {"project", percent_encode(record.project)}, {"used_at", now_ms()}};
  const std::string text = to_text(label);
  if (file && write_all(file->get(), text))
    ignore(ftruncate(file->get(), static_cast<off_t>(text.size())));
}

Label read_label(const StateFolder& state, const std::string& folder) {
  const auto text = read_file(label_file(state, folder), 64 * kib);
  const auto json = text ? parse_json(*text) : text.error();
  if (!json) return {};
  return {text_of(*json, "owner"), percent_decode(text_of(*json, "project")),
          number_of(*json, "used_at")};
}

}  // namespace paddock::plan
