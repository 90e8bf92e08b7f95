// libFuzzer's way in. $TARGET names the target, and its seeds are written to the folder $SEEDS.
// With no target, the names are listed.

#include <algorithm>
#include <iostream>

#include "base/files.h"
#include "base/process.h"
#include "fuzz/targets.h"

namespace paddock::fuzz {
namespace {

Target prepare() {
  const std::vector<Target> all = all_targets();
  const auto found = std::ranges::find(all, environment_variable("TARGET"), &Target::name);
  if (found == all.end()) {
    for (const Target& target : all) std::cout << target.name << '\n';
    std::exit(0);
  }
  size_t number = 0;
  const std::string folder = environment_variable("SEEDS");
  for (const std::string& seed : folder.empty() ? Strings() : found->seeds()) {
    const Status written = replace_file(fmt::format("{}/seed-{}", folder, ++number), seed);
    if (!written) panic(written.error().message);
  }
  return *found;
}

const Target& chosen() {
  static const Target target = prepare();
  return target;
}

}  // namespace
}  // namespace paddock::fuzz

extern "C" [[gnu::visibility("default")]] int LLVMFuzzerInitialize(int* /*argc*/,
                                                                   char*** /*argv*/) {
  paddock::fuzz::chosen();
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, size_t size) {
  paddock::fuzz::chosen().run({reinterpret_cast<const char*>(data), size});
  return 0;
}
