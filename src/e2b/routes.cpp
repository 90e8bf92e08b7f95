#include "e2b/routes.h"

namespace paddock::e2b {

const Routes& all_routes() {
  static const Routes routes = [] {
    Routes list;
    for (const auto& group : {
             port_routes(),
             code_routes(),
             sandbox_routes(),
             process_routes(),
             listing_routes(),
             file_routes(),
             filesystem_routes(),
         }) {
      list.insert(list.end(), group.begin(), group.end());
    }
    return list;
  }();
  return routes;
}

Reply<Json> read_json(Call& call) {
  CO_ASSIGN(const std::string text,
            co_await http::read_whole(call.request.body.get(), max_message_bytes));
  co_return parse_json(text.empty() ? "{}" : text);
}

Status check_user(std::string_view name) {
  if (name.empty() || name == "user") return done;
  return unsupported(fmt::format("the user \"{}\"", shorten(name, 64)),
                     "a sandbox has only \"user\", and no root");
}

}  // namespace paddock::e2b
