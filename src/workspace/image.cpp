#include "workspace/image.h"

#include <sys/utsname.h>

#include <algorithm>

#include "base/crypto.h"
#include "base/files.h"
#include "base/json.h"

namespace paddock::workspace {
namespace {

constexpr size_t max_document_bytes = 4 * mib;
constexpr int max_nesting = 4;

Result<std::string> sum_in(const std::string& digest) {
  if (!digest.starts_with("sha256:") || digest.size() != 71 || !is_word(digest.substr(7), ""))
    return fail("\"{}\" is no SHA-256 digest", printable(shorten(digest, 80)));
  return digest.substr(7);
}

Result<Image::Layer> blob_of(const std::string& layout, const Json& descriptor) {
  ASSIGN(std::string sum, sum_in(text_of(descriptor, "digest")));
  ASSIGN(std::string file, real_path(fmt::format("{}/blobs/sha256/{}", layout, sum)));
  return Image::Layer{std::move(file), std::move(sum)};
}

Result<Json> read_document(const std::string& file) {
  ASSIGN(const std::string text, read_file(file, max_document_bytes));
  return parse_json(text);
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
    // Docker has the whole name in a note of its own, and only the tag in the usual one.
    const Json& notes = member(entry, "annotations");
    const std::string usual = text_of(notes, "org.opencontainers.image.ref.name");
    const std::string whole = text_of(notes, "io.containerd.image.name");
    tags.push_back(whole.empty() ? usual : whole);
    if (tag.empty() || tag == usual || tag == whole || whole.ends_with("/" + tag))
      fitting.push_back(entry);
  }
  if (tags.empty()) return fail("it has no image for this machine");
  if (fitting.size() == 1 || join(tags, "").size() + tag.size() == 0) return fitting.front();
  return fail("set `tag` to one of: {}", printable(shorten(join(tags, ", "), 400)));
}

Result<Image> configure(Image image, const Json& config) {
  if (!fits_this_machine(config)) return fail("the image is for another kind of machine");
  if (image.layers.empty()) return fail("the image has no layers");
  for (const std::string& entry : strings_of(member(config, "config"), "Env")) {
    const size_t sign = entry.find('=');
    if (sign != std::string::npos && sign > 0)
      image.environment[entry.substr(0, sign)] = entry.substr(sign + 1);
  }
  return image;
}

Result<Image> read_layout(const std::string& layout, std::string tag) {
  ASSIGN(Json manifest, read_document(layout + "/index.json"));
  for (int depth = 0; depth < max_nesting && member(manifest, "manifests").is_array(); ++depth) {
    ASSIGN(const Json chosen, choose(manifest, std::exchange(tag, "")));
    ASSIGN(manifest, document_of(layout, chosen));
  }
  ASSIGN(const Json config, document_of(layout, member(manifest, "config")));
  Image image;
  for (const Json& layer : array_of(manifest, "layers")) {
    ASSIGN(image.layers.emplace_back(), blob_of(layout, layer));
  }
  return configure(std::move(image), config);
}

// The images that `docker save` lists, in a form that is older than the OCI's.
JsonArray saved_images(const std::string& folder) {
  const auto list = read_document(folder + "/manifest.json");
  JsonArray images = list && list->is_array() ? list->get_array() : JsonArray();
  return !images.empty() && member(images.front(), "Layers").is_array() ? images : JsonArray();
}

Result<Json> choose_saved(const JsonArray& images, const std::string& tag) {
  JsonArray fitting;
  Strings all_names;
  for (const Json& image : images) {
    const Strings names = strings_of(image, "RepoTags");
    all_names.insert(all_names.end(), names.begin(), names.end());
    const auto fits = [&](const std::string& name) {
      return name == tag || name.ends_with(":" + tag);
    };
    if (tag.empty() || std::ranges::any_of(names, fits)) fitting.push_back(image);
  }
  if (fitting.size() == 1) return fitting.front();
  return fail("set `tag` to one of: {}", printable(shorten(join(all_names, ", "), 400)));
}

Result<Image> read_saved(const std::string& folder, const std::string& tag) {
  ASSIGN(const Json chosen, choose_saved(saved_images(folder), tag));
  ASSIGN(const std::string settings, real_path(join_path(folder, text_of(chosen, "Config"))));
  if (!is_within(settings, folder)) return fail("its configuration lies outside it");
  ASSIGN(const Json config, read_document(settings));
  const Strings files = strings_of(chosen, "Layers");
  const Strings digests = strings_of(member(config, "rootfs"), "diff_ids");
  if (files.size() != digests.size()) return fail("it lacks a digest for each layer");
  Image image;
  for (size_t i = 0; i < files.size(); ++i) {
    Image::Layer& layer = image.layers.emplace_back();
    ASSIGN(layer.file, real_path(join_path(folder, files[i])));
    ASSIGN(layer.sha256, sum_in(digests[i]));
  }
  return configure(std::move(image), config);
}

bool is_layout(const std::string& folder) {
  return exists(folder + "/index.json") && is_folder(folder + "/blobs");
}

}  // namespace

bool holds_images(const std::string& folder) {
  return is_layout(folder) || !saved_images(folder).empty();
}

Result<Image> read_image(const std::string& folder, const std::string& tag) {
  ASSIGN(const std::string real, real_path(folder));
  return is_layout(real) || saved_images(real).empty() ? read_layout(real, tag)
                                                       : read_saved(real, tag);
}

}  // namespace paddock::workspace
