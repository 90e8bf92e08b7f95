#include "api/endpoints.h"

namespace paddock::api {
namespace {

RawReply show_contract(Call& /*call*/) {
  co_return http::make_response(200, "application/json", describe_endpoints());
}

}  // namespace

Endpoints contract_routes() {
  return {serve(routes::get_contract, show_contract)};
}

}  // namespace paddock::api
