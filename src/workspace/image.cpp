#include "workspace/image.h"

#include <sys/stat.h>
#include <sys/utsname.h>

#include <cstdio>

#include "base/crypto.h"
#include "base/files.h"
#include "base/json.h"
#include "workspace/manifest.h"

namespace paddock::workspace {
namespace {

constexpr size_t max_document_bytes = 4 * mib;
constexpr int max_nesting = 4;

Result<Image::Layer> blob_of(const std::string& layout, const Json& descriptor) {
  const std::string digest = text_of(descriptor, "digest");
  if (!digest.starts_with("sha256:") || digest.size() != 71 || !is_word(digest.substr(7), ""))
    return fail("\"{}\" is no SHA-256 digest", printable(shorten(digest, 80)));
  ASSIGN(std::string file, real_path(fmt::format("{}/blobs/sha256/{}", layout, digest.substr(7))));
  return Image::Layer{std::move(file), digest.substr(7)};
}

Result<Json> document_of(const std::string& layout, const Json& descriptor) {
  ASSIGN(const Image::Layer blob, blob_of(layout, descriptor));
  ASSIGN(const std::string text, read_file(blob.file, max_document_bytes));
  if (hex(sha256({text})) != blob.sha256) return fail("{} is damaged", blob.file);
  return parse_json(text);
}

bool fits_this_machine(const Json& platform) {
  utsname machine{};
  uname(&machine);
  const std::string own =
      replace_all(replace_all(machine.machine, "x86_64", "amd64"), "aarch64", "arm64");
  return contains(Strings{"", "linux"}, text_of(platform, "os")) &&
         contains(Strings{"", own}, text_of(platform, "architecture"));
}

Result<Json> choose(const Json& index, const std::string& tag) {
  JsonArray fitting;
  Strings tags;
  for (const Json& entry : array_of(index, "manifests")) {
    if (!fits_this_machine(member(entry, "platform"))) continue;
    tags.push_back(text_of(member(entry, "annotations"), "org.opencontainers.image.ref.name"));
    if (tag.empty() || tags.back() == tag) fitting.push_back(entry);
  }
  if (tags.empty()) return fail("it has no image for this machine");
  if (fitting.size() == 1 || join(tags, "").size() + tag.size() == 0) return fitting.front();
  return fail("set `tag` to one of: {}", printable(shorten(join(tags, ", "), 400)));
}

Result<Image> read_layout(const std::string& layout, std::string tag) {
  ASSIGN(const std::string text, read_file(layout + "/index.json", max_document_bytes));
  ASSIGN(Json manifest, parse_json(text));
  for (int depth = 0; depth < max_nesting && member(manifest, "manifests").is_array(); ++depth) {
    ASSIGN(const Json chosen, choose(manifest, std::exchange(tag, "")));
    ASSIGN(manifest, document_of(layout, chosen));
  }
  ASSIGN(const Json config, document_of(layout, member(manifest, "config")));
  if (!fits_this_machine(config)) return fail("the image is for another kind of machine");
  Image image;
  for (const Json& layer : array_of(manifest, "layers")) {
    ASSIGN(image.layers.emplace_back(), blob_of(layout, layer));
  }
  if (image.layers.empty()) return fail("the image has no layers");
  for (const std::string& entry : strings_of(member(config, "config"), "Env")) {
    const size_t sign = entry.find('=');
    if (sign != std::string::npos && sign > 0)
      image.environment[entry.substr(0, sign)] = entry.substr(sign + 1);
  }
  return image;
}

bool is_real_folder(const std::string& path, struct stat& info) {
  return lstat(path.c_str(), &info) == 0 && S_ISDIR(info.st_mode);
}

Status obey_whiteouts(const Strings& names, const std::string& tree) {
  Strings gone = contains(names, ".wh..wh..opq") ? list_folder(tree) : Strings();
  for (const std::string& name : names) {
    if (name.starts_with(".wh.") && is_plain_name(name.substr(4))) gone.push_back(name.substr(4));
  }
  for (const std::string& name : gone) TRY(remove_tree(join_path(tree, name)));
  return done;
}

}  // namespace

Result<Image> read_image(const std::string& path, const std::string& tag) {
  ASSIGN(std::string real, real_path(path));
  if (!is_folder(real)) return Image{{{std::move(real), ""}}};
  auto image = read_layout(real, tag);
  if (!image) return image.error().within("the OCI image layout " + path);
  return image;
}

Status merge_layer(const std::string& layer, const std::string& tree) {
  const Strings names = list_folder(layer);
  TRY(obey_whiteouts(names, tree));
  for (const std::string& name : names) {
    if (name.starts_with(".wh.")) continue;
    const std::string from = join_path(layer, name);
    const std::string to = join_path(tree, name);
    struct stat upper{};
    struct stat lower{};
    const bool descends = is_real_folder(from, upper);
    if (!descends || !is_real_folder(to, lower)) TRY(remove_tree(to));
    if (!descends) {
      if (rename(from.c_str(), to.c_str()) != 0) return os_error("cannot move {}", printable(from));
      continue;
    }
    if ((mkdir(to.c_str(), 0700) != 0 && errno != EEXIST) ||
        chmod(to.c_str(), upper.st_mode & 01777) != 0)
      return os_error("cannot create {}", printable(to));
    TRY(merge_layer(from, to));
  }
  return done;
}

}  // namespace paddock::workspace
