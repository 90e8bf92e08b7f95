#pragma once

#include "base/text.h"
#include "e2e/harness.h"

namespace paddock::e2e {

// A sandbox whose model is on allowed.example, and does as model_host.py is told.
class Metering : public EndToEnd {
 protected:
  void SetUp() override {
    EndToEnd::SetUp();
    if (IsSkipped()) return;
    start_upstream();
    ok(R"sh(cp $SOURCE/tests/e2e/model_clients.py .; cat > ask <<'END'
# ask ORDERS [MORE_BODY [CURL_ARGUMENT...]], with $M for the model and $T for the text
orders=$1 more=${2:-}; shift; shift
exec curl -sSN https://allowed.example/v1/messages ${orders:+-H "X-Test: $orders"} "$@" -d "{$more\"max_tokens\":100,
  \"model\":\"${M:-claude-sonnet-4-5}\",\"messages\":[{\"role\":\"user\",\"content\":\"${T:-hi}\"}]}"
END)sh");
  }

  // `llm` is more of the profile's [llm] table.
  static void start(const std::string& llm = "", const std::string& name = "box") {
    ok("cat > ~/p.toml <<'END'\nnetwork.allow = ['allowed.example']\n[llm]\nhosts = "
       "['allowed.example']\n" +
       llm + "\nEND\npaddock run -d -n " + name + " -p ~/p.toml -- sleep 230");
  }

  static std::string inside(const std::string& script, const std::string& name = "box") {
    return ok("paddock exec " + name + " -- bash -c " + shell_quote(R"sh(
      ask() { bash ask "$@"; }; status() { ask "$1" "${2:-}" -o /dev/null -w '%{http_code} ' "${@:3}"; }
      full='{"usage": {"input_tokens": 100, "output_tokens": 100}, "delay": 0.1}'
      )sh" + script));
  }

  static std::string spent(const std::string& field, const std::string& name = "box") {
    return ok("api /v1/sandboxes/" + name + "/budget | query 'rows[0][\"" + field +
              "\"], end=\"\"'");
  }

  static std::string sent() { return ok("upstream_saw 'len(rows), end=\"\"'"); }

  // How many of 50 calls at once are answered, and how many refused for their budget.
  static std::string rush() {
    return inside(
        R"sh(for i in $(seq 50); do status "$full" & done | tr ' ' '\n' | sort | uniq -c | xargs echo -n)sh");
  }
};

}  // namespace paddock::e2e
