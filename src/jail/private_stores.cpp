#include "jail/private_stores.h"

#include "base/files.h"

namespace paddock::jail {
namespace {

// Each store costs a mount.
constexpr size_t max_stores_of_a_kind = 32;

void note(const std::string& path, Strings& stores) {
  if (stores.size() == max_stores_of_a_kind || !exists(path) || is_folder(path)) return;
  if (const auto real = real_path(path); real && *real == path) stores.push_back(path);
}

void look_in_python(const std::string& folder, PrivateStores& stores) {
  for (const char* packages : {"site-packages", "dist-packages"}) {
    note(fmt::format("{}/{}/certifi/cacert.pem", folder, packages), stores.pem);
  }
}

void look_in_lib(const std::string& lib, PrivateStores& stores) {
  for (const std::string& name : list_folder(lib)) {
    if (name.starts_with("python")) look_in_python(join_path(lib, name), stores);
    if (name == "security") note(lib + "/security/cacerts", stores.java);
    if (name == "jvm") note(lib + "/jvm/lib/security/cacerts", stores.java);  // conda's
  }
}

void look_in_prefix(const std::string& prefix, PrivateStores& stores) {
  look_in_lib(prefix + "/lib", stores);
  note(prefix + "/jre/lib/security/cacerts", stores.java);
}

void look_in_versions(const std::string& folder, PrivateStores& stores) {
  for (const std::string& name : list_folder(folder)) {
    const std::string prefix = join_path(folder, name);
    if (!read_link(prefix)) look_in_prefix(prefix, stores);
  }
}

}  // namespace

PrivateStores find_private_stores(const std::set<std::string>& trees) {
  PrivateStores stores;
  for (const std::string& tree : trees) {
    const std::string name = name_of(tree);
    if (name == "lib") {
      look_in_lib(tree, stores);
    } else if (name_of(parent_of(tree)) == "lib" && name.starts_with("python")) {
      look_in_python(tree, stores);
    } else if (name == "versions") {
      look_in_versions(tree, stores);
    } else {
      look_in_prefix(tree, stores);
      look_in_versions(tree + "/versions", stores);         // pyenv
      look_in_versions(tree + "/candidates/java", stores);  // SDKMAN
    }
  }
  look_in_lib("/usr/local/lib", stores);
  for (const std::string& name : list_folder("/usr/lib/jvm")) {
    for (const char* lib : {"lib", "jre/lib"}) {
      note(fmt::format("/usr/lib/jvm/{}/{}/security/cacerts", name, lib), stores.java);
    }
  }
  return stores;
}

}  // namespace paddock::jail
