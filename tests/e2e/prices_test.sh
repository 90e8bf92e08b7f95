# shellcheck shell=bash
# The table of prices, newer catalogues, and how a model without a price is reported.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"
# shellcheck source=tests/e2e/metering.sh
source "$SOURCE/tests/e2e/metering.sh"

set_up_PriceTable() { set_up_model; }

# catalogue INPUT prints one in which a million tokens into the model new-1 cost that much.
catalogue() { echo '{"openai": {"models": {"new-1": {"cost": {"input": '"$1"', "output": 0}}}}}'; }
price_of() { paddock prices "$1" --json | query '*(rows[0]["prices"][0][k] for k in ("source", "input"))'; }
ask_for_a_million() { same "$(status_of_asking '{"usage": {"input_tokens": 1000000}}')" 200; }
costs() { paddock history box --json | query '*((r["cost_usd"], r["priced"]) for r in rows)'; }

PriceTable.AnImportCountsAtOnceAndLastsAndLeavesStoredChargesAlone() {
  start_box 'max_cost_usd = 100'
  MODEL=new-1 ask_for_a_million
  catalogue 3 >new.json
  same "$(paddock prices --import new.json)" 'read the prices of 1 model: 1 new, 0 changed'
  MODEL=new-1 ask_for_a_million
  same "$(costs)" '(15.0, False) (3.0, True)'
  holds "$(paddock prices)" new-1 claude-opus-5-6 'fast x2' "The table is of $(date -u +%Y-)"
  for report in 'budget box' usage 'history box'; do
    # shellcheck disable=SC2086 # It is several words.
    holds "$(paddock $report)" "\$3.00" "no price for new-1 (budgets count \$15.00)"
  done

  catalogue '"free"' >bad.json
  exits 125 paddock prices --import bad.json
  holds "$err" 'new-1: "input" is "free"'
  kill_daemon -TERM
  same "$(price_of new-1)" 'list 3.0'
  paddock prices --reset
  same "$(price_of new-1)" 'guess 15.0'
}

PriceTable.AFreeModelIsShownAsItIsCharged() {
  same "$(price_of acme/new:free)" 'list 0.0'
  same "$(price_of acme/new)" 'guess 15.0'
}

PriceTable.ACatalogueComesFromAnAddress() {
  catalogue 4 >api.json
  node - <<'END' &
require("http").createServer((request, reply) => {
  reply.statusCode = request.url === "/api.json" ? 200 : 404;
  reply.end(require("fs").readFileSync("api.json"));
}).listen(8765, "127.0.0.1");
END
  eventually curl -so /dev/null 127.0.0.1:8765
  exits 125 paddock prices --import http://127.0.0.1:8765/none.json
  holds "$err" 'answered 404'
  paddock prices --import http://127.0.0.1:8765/api.json
  same "$(price_of new-1)" 'list 4.0'
}

PriceTable.AConfiguredCatalogueIsReloadedAndCannotBeOverridden() {
  paddock prices >/dev/null
  catalogue 5 >"$PADDOCK_HOME/models.json"
  echo 'llm.catalogue = "models.json"' >>"$PADDOCK_HOME/daemon.toml"
  kill -HUP "$(daemon_status pid)"
  eventually grep -q reloaded "$PADDOCK_HOME/daemon.log"
  same "$(price_of new-1)" 'list 5.0'
  exits 125 paddock prices --import "$PADDOCK_HOME/models.json"
  holds "$err" llm.catalogue

  catalogue -5 >"$PADDOCK_HOME/models.json"
  kill -HUP "$(daemon_status pid)"
  eventually grep -q 'new-1: "input" is -5' "$PADDOCK_HOME/daemon.log"
  same "$(price_of new-1)" 'list 5.0'
}

ask_two_models() { MODEL=claude-opus-5-6 bash ask "$1" && MODEL=claude-opus-5-9 bash ask "$1"; }

PriceTable.TheSummaryHasTheKnownCostAndNamesTheRest() {
  echo 'network.allow = ["allowed.example"]
    llm.hosts = ["allowed.example"]' >~/p.toml
  exits 0 paddock run -p ~/p.toml -- bash -c "$(script_of ask_two_models)" - \
    '{"usage": {"input_tokens": 1000000, "speed": "fast"}}'
  holds "$err" "2 turns, about \$8.00 at list prices, no price for claude-opus-5-9"
}
