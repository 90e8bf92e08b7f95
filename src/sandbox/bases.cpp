#include "sandbox/bases.h"

#include "base/files.h"
#include "base/process.h"

namespace paddock {
namespace {

Status copy_folder(const std::string& from, const std::string& to) {
  if (list_folder(from).empty()) return done;
  TRY(make_private_folders(to));
  const auto copied = output_of({"cp", "-aT", "--reflink=auto", "--", from, to}, {});
  if (!copied) return copied.error().within("cannot copy the snapshot's files");
  return done;
}

}  // namespace

Base Base::read(const std::string& folder) {
  const auto text = read_file(folder + "/environment.json", 4 * mib);
  const auto variables = parse_json(text ? *text : "");
  const Json file = JsonObject{{"all", variables ? *variables : Json()}};
  return {folder, exists(folder + "/root") ? folder + "/root" : "", string_map_of(file, "all"),
          !list_folder(folder + "/workspace").empty()};
}

Result<BasePtr> Bases::base_of(const policy::Profile& profile) const {
  const std::string& name = profile.files.snapshot;
  if (name.empty()) return BasePtr();
  const auto found = slots.find(name);
  if (found != slots.end() && found->second.current) return found->second.current;
  if (found != slots.end() && found->second.building)
    return fail(Fault::Conflict,
                "the snapshot {} is being built for the first time; try again soon", name);
  return fail(Fault::Conflict, "the snapshot {0} has no build; run `paddock snapshot build {0}`",
              name);
}

Task<Result<BasePtr>> Bases::seed(Sandbox sandbox) {
  CO_ASSIGN(const BasePtr base, base_of(sandbox.profile));
  if (!base) co_return base;
  CO_ASSIGN(const bool is_shared, co_await layers.share(sandbox.id, base->folder));
  if (is_shared) co_return base;
  const std::string folder = state_.sandbox(sandbox.id);
  const auto copy = [&]() -> Status {
    TRY(copy_folder(base->folder + "/home", folder + "/home"));
    return copy_folder(base->folder + "/workspace", folder + "/workspace");
  };
  CO_TRY(co_await workers_.run(copy));
  co_return base;
}

}  // namespace paddock
