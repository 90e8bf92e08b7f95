#pragma once

#include "base/result.h"
#include "base/text.h"

namespace paddock::workspace {

// A root tarball, or an image in an OCI layout.
struct Image {
  struct Layer {
    std::string file;
    std::string sha256;  // in hex, where the image states it
  };
  std::vector<Layer> layers;  // the lowest first
  StringMap environment;
};

// `tag` chooses among the images of a layout.
Result<Image> read_image(const std::string& path, const std::string& tag);

// Moves an unpacked layer onto the tree, and obeys its whiteouts. No link is followed, and nothing
// else may be changing either folder.
Status merge_layer(const std::string& layer, const std::string& tree);

}  // namespace paddock::workspace
