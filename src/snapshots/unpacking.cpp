#include "snapshots/unpacking.h"

#include <cstdio>

#include "base/files.h"
#include "base/json.h"
#include "snapshots/tool_jail.h"
#include "workspace/image.h"
#include "workspace/image_layer.h"
#include "workspace/tree.h"

namespace paddock::snapshots {
namespace {

using workspace::Image;

constexpr size_t max_listing_bytes = 512 * mib;

// Leaves the files in the build's layer/, and tar's account of them in its listing.
Task<Status> extract(const Facilities& facilities, std::string folder, Image::Layer layer) {
  const bool is_own = is_within(layer.file, folder);
  const ToolJob job{
      .folder = folder,
      .script = R"sh([ -f "$0" ] || { echo it is no file; exit 1; }
        [ -z "$1" ] || [ "$(sha256sum <"$0")" = "$1  -" ] ||
          [ "$(gzip -dc <"$0" 2>/dev/null | sha256sum)" = "$1  -" ] || { echo it is damaged; exit 1; }
        mkdir layer; status=0
        tar -xvvf "$0" -C layer --no-same-owner --no-same-permissions --delay-directory-restore \
          --numeric-owner --quoting-style=c >listing || status=$?
        chmod -R u+rwX layer; exit $status)sh",
      .arguments = {is_own ? "." + layer.file.substr(folder.size()) : layer.file, layer.sha256},
      .readable = is_own ? Strings() : Strings{layer.file},
      .harmless = {"Cannot mknod", "Cannot hard link", "Exiting with failure status",
                   "Removing leading", "Ignoring unknown extended header"}};
  const Status unpacked = co_await run_tool(facilities, job);
  if (!unpacked) co_return unpacked.error().within("cannot unpack " + printable(layer.file));
  co_return done;
}

Status merge_extracted(const std::string& folder) {
  ASSIGN(const std::string listing,
         workspace::read_plain_file(folder + "/listing", max_listing_bytes));
  TRY(workspace::merge_layer(folder + "/layer", listing, folder + "/root"));
  TRY(remove_tree(folder + "/listing"));
  return remove_tree(folder + "/layer");
}

// What was extracted is a root tree, which needs no further layer, or else holds the image.
Result<Image> read_extracted(const std::string& folder, const std::string& tag) {
  const std::string extracted = folder + "/layer";
  if (!workspace::holds_images(extracted)) {
    TRY(merge_extracted(folder));
    return Image();
  }
  const std::string archive = folder + "/image";
  if (rename(extracted.c_str(), archive.c_str()) != 0) return os_error("cannot move {}", extracted);
  ASSIGN(Image image, workspace::read_image(archive, tag));
  for (const Image::Layer& layer : image.layers) {
    if (!is_within(layer.file, archive)) return fail("one of its layers lies outside it");
  }
  return image;
}

Status finish_system(const std::string& folder, const Image& image) {
  TRY(remove_tree(folder + "/image"));
  const Strings names = list_folder(folder + "/root");
  if (names.empty()) return fail("it has no files");
  const std::string first = join_path(folder + "/root", names.front());
  if (names.size() == 1 && names.front() != "usr" && workspace::is_present(first + "/etc") &&
      workspace::is_present(first + "/bin") && workspace::is_present(first + "/usr"))
    return fail("its system is in the folder {}, and must be at its top", printable(names.front()));
  return replace_file(folder + "/environment.json", to_text(to_json(image.environment)));
}

Task<Status> unpack_all(const Facilities& facilities, std::string from, std::string tag,
                        std::string folder) {
  const bool is_tarball = !is_folder(from);
  if (is_tarball) {
    CO_ASSIGN(std::string file, real_path(from));
    const Image::Layer whole{std::move(file), ""};
    CO_TRY(co_await extract(facilities, folder, whole));
  }
  const auto read = [&] {
    return is_tarball ? read_extracted(folder, tag) : workspace::read_image(from, tag);
  };
  CO_ASSIGN(const Image image, co_await facilities.workers.run(read));
  const auto merge = [&] { return merge_extracted(folder); };
  for (const Image::Layer& layer : image.layers) {
    CO_TRY(co_await extract(facilities, folder, layer));
    CO_TRY(co_await facilities.workers.run(merge));
  }
  const auto finish = [&] { return finish_system(folder, image); };
  co_return co_await facilities.workers.run(finish);
}

}  // namespace

Task<Status> unpack_system(const Facilities& facilities, std::string from, std::string tag,
                           std::string folder) {
  const Status unpacked = co_await unpack_all(facilities, from, std::move(tag), std::move(folder));
  if (!unpacked) co_return unpacked.error().within("the image " + from);
  co_return done;
}

}  // namespace paddock::snapshots
