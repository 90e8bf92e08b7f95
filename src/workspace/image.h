#pragma once

#include "base/result.h"
#include "base/text.h"

namespace paddock::workspace {

// An image in an OCI layout, or in what `docker save` wrote, unpacked.
struct Image {
  struct Layer {
    std::string file;
    std::string sha256;  // in hex, of the file, or of what gzip has packed in it
  };
  std::vector<Layer> layers;  // the lowest first
  StringMap environment;
};

bool holds_images(const std::string& folder);

// `tag` chooses among the images in the folder.
Result<Image> read_image(const std::string& folder, const std::string& tag);

}  // namespace paddock::workspace
