#include "api/call.h"

namespace paddock::api {
namespace {

// NOLINTNEXTLINE(*-avoid-c-arrays): only the build knows the size
constexpr unsigned char contract[] = {
#include "generated/openapi.inc"
};

Reply show_contract(Call& /*call*/) {
  co_return http::make_response(200, "application/json",
                                std::string(std::begin(contract), std::end(contract)));
}

}  // namespace

std::vector<Route> contract_routes() {
  return {{"GET", "/v1/openapi.json", show_contract}};
}

}  // namespace paddock::api
