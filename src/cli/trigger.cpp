#include "base/files.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/render.h"

namespace paddock::cli {

Outcome trigger_test_command(Client& client, const Options& options) {
  std::string payload;
  if (!options.from.empty()) {
    CO_ASSIGN(payload, read_file(options.from, 2 * mib));
  }
  const std::string target = fmt::format(
      "/v1/triggers/{}/test?event={}", percent_encode(options.name), percent_encode(options.event));
  CO_ASSIGN(const Json result, co_await client.call("POST", target, payload));
  print(options.json ? render_json(result) : printable(text_of(result, "output"), "\n\t"));
  if (flag_of(result, "ok")) co_return 0;
  say(text_of(result, "error"));
  co_return 1;
}

}  // namespace paddock::cli
