# shellcheck shell=bash
# `paddock doctor --provider`, against the scripted providers.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"
# shellcheck source=tests/e2e/providers/host.sh
source "$SOURCE/tests/e2e/providers/host.sh"

set_up_ProviderDoctor() { arrange start_providers; }

findings() { query '*(r["name"] + ("" if r["ok"] else "!") + "," for r in rows)' <<<"$out"; }

# finds_all_well CHECK KEY_VARIABLE [ARGUMENT...]
finds_all_well() {
  exits 0 env "$2=$KEY" paddock doctor --provider --json "${@:3}"
  same "$(findings)" "$1, call, denied tool, history, cost,"
  same "$(upstream_saw '*(r["status"] for r in rows)')" '200 200 200'
  holds "$(upstream_saw 'rows[-1]["body"]')" 'RUN: date' 'Paddock did not let'
  same "$(paddock ls --json)" ''
}

# tags: root
ProviderDoctor.TriesTheKeyInTheEnvironmentOnce() {
  finds_all_well anthropic ANTHROPIC_API_KEY
  holds "$out" 'budget of $0.50' 'it has thinking'
  holds "$(upstream_saw 'rows[-1]["body"]')" signature
}

ProviderDoctor.TriesOpenAi() {
  finds_all_well openai OPENAI_API_KEY -p codex
}

ProviderDoctor.TriesAlibaba() {
  finds_all_well dashscope DASHSCOPE_API_KEY -p qwen
}

ProviderDoctor.TriesOnlyWhatTheProfileSelectsAndTheModelThatIsNamed() {
  ANTHROPIC_API_KEY=$KEY finds_all_well gemini GEMINI_API_KEY -p gemini --model gemini-2.5-pro
  same "$(upstream_saw '*{r["model"] for r in rows}')" gemini-2.5-pro
}

ProviderDoctor.StopsAtAKeyThatIsRefused() {
  exits 1 env ANTHROPIC_API_KEY=sk-ant-not-the-right-one paddock doctor --provider --json -p claude
  same "$(findings)" 'anthropic, call!,'
  holds "$out" 'status 401' 'wrong key'
  same "$(paddock ls --json)" ''
}

ProviderDoctor.SendsNothingWithoutAKey() {
  exits 1 paddock doctor --provider
  holds "$out" 'no key for a provider was found'
  same "$(upstream_saw 'len(rows)')" 0
}
