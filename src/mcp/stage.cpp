#include "mcp/stage.h"

namespace paddock::mcp {

Task<http::Response> Stage::handle(http::Request request) {
  return next_.handle(std::move(request));
}

}  // namespace paddock::mcp
