# shellcheck shell=bash
# The presets of providers, with real agents against stand-ins.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"
# shellcheck source=tests/e2e/providers/host.sh
source "$SOURCE/tests/e2e/providers/host.sh"

CLOUDS=(env "PYTHONPATH=$SOURCE/examples/quickstart" python3 -B "$SOURCE/tests/e2e/providers/clouds.py")
CLAUDE=(claude --dangerously-skip-permissions -p)
VERTEX=(CLAUDE_CODE_USE_VERTEX=1 ANTHROPIC_VERTEX_PROJECT_ID=acme-1 CLOUD_ML_REGION=us-east5)

start_clouds() {
  local names=({us-east5-,}aiplatform.googleapis.com acme.{services.ai,openai}.azure.com
    openrouter.ai api.groq.com)
  certify "${names[@]}"
  echo "$UPSTREAM ${names[*]}" >>"$SCRATCH/hosts"
  start_far "${CLOUDS[@]}"
  eventually curl -s -o /dev/null --connect-timeout 0.5 https://openrouter.ai/
  : >"$SCRATCH/requests"
}

set_up_Clouds() {
  arrange start_clouds
  log_out_of_clouds
}

start_ollama() {
  "${CLOUDS[@]}" local >/dev/null &
  eventually curl -so /dev/null localhost:11434/api/version
}

# logged_in PATH has the cloud's program there print the key as its token.
logged_in() {
  printf '#!/bin/sh\necho %s\n' "$KEY" >"$1"
}

# works_through HOST VARIABLE=VALUE... -- COMMAND... has the agent do one task and be denied
# another, with nothing but those variables and its own settings to choose the provider.
works_through() {
  local host=$1 variables=()
  for (( ; $# > 1; )); do
    shift
    [ "$1" != -- ] || break
    variables+=("$1")
  done
  shift
  echo 'tools = [{name = "*", match = "forbidden", action = "deny"}]' >~/rules.toml
  exits 0 with_agents "${variables[@]}" paddock run -n box -p ~/rules.toml -- "$@" \
    'RUN: expr 9000 + 87 | tee -a made'
  holds "$out" 'The tool said' 9087
  cmp made <<<9087
  lacks "$(paddock log box)" refused failed
  same "$(usage_stored)" "$(usage_reported)"
  same "$(upstream_saw "{(r['host'], r['status']) for r in rows}")" "{('$host', 200)}"

  exits 0 with_agents "${variables[@]}" paddock run -n gated -p ~/rules.toml -- "$@" \
    'RUN: touch forbidden'
  absent forbidden
  holds "$(paddock log gated)" denied
}

Clouds.ClaudeCodeWorksThroughVertex() {
  logged_in ~/google-cloud-sdk/bin/gcloud
  works_through us-east5-aiplatform.googleapis.com "${VERTEX[@]}" ANTHROPIC_API_KEY=sk-unused -- \
    "${CLAUDE[@]}"
}

Clouds.ClaudeCodeWorksThroughFoundryByItsOwnSettings() {
  logged_in ~/.local/bin/az
  mkdir ~/.claude
  echo '{"env": {"CLAUDE_CODE_USE_FOUNDRY": 1, "ANTHROPIC_FOUNDRY_RESOURCE": "acme"}}' \
    >~/.claude/settings.json
  works_through acme.services.ai.azure.com -- "${CLAUDE[@]}"
}

# tags: full
Clouds.ClaudeCodeWorksThroughFoundryWithAKey() {
  works_through acme.services.ai.azure.com CLAUDE_CODE_USE_FOUNDRY=1 \
    ANTHROPIC_FOUNDRY_RESOURCE=acme ANTHROPIC_FOUNDRY_API_KEY="$KEY" -- "${CLAUDE[@]}"
}

# tags: full
Clouds.ClaudeCodeWorksThroughOpenRouter() {
  works_through openrouter.ai ANTHROPIC_BASE_URL=https://openrouter.ai/api \
    OPENROUTER_API_KEY="$KEY" -- "${CLAUDE[@]}"
}

# tags: full
Clouds.ClaudeCodeWorksWithALocalServer() {
  start_ollama
  works_through localhost:11434 ANTHROPIC_BASE_URL=http://localhost:11434 -- "${CLAUDE[@]}"
}

Clouds.CodexWorksThroughAzureByItsOwnSettings() {
  mkdir ~/.codex
  cat >~/.codex/config.toml <<'END'
model_provider = "work"
model_providers.work = { base_url = "https://acme.openai.azure.com/openai/v1", env_key = "WORK_KEY" }
END
  works_through acme.openai.azure.com WORK_KEY="$KEY" OPENAI_API_KEY=sk-unused -- codex exec
}

# tags: full
Clouds.CodexWorksThroughOpenRouter() {
  works_through openrouter.ai OPENAI_BASE_URL=https://openrouter.ai/api/v1 \
    OPENROUTER_API_KEY="$KEY" -- codex exec
}

# tags: full
Clouds.CodexWorksWithOllama() {
  start_ollama
  works_through localhost:11434 -- codex exec --oss --local-provider ollama -m tiny
}

# tags: full
Clouds.GeminiCliWorksThroughVertex() {
  needs_conda
  logged_in ~/google-cloud-sdk/bin/gcloud
  works_through aiplatform.googleapis.com GOOGLE_GENAI_USE_VERTEXAI=true \
    GOOGLE_CLOUD_PROJECT=acme-1 GOOGLE_CLOUD_LOCATION=global CLOUD_ML_REGION=us-east5 -- \
    gemini --yolo -p
}

Clouds.ATokenStaysOutsideAndReachesOnlyItsProjectsModels() {
  logged_in ~/google-cloud-sdk/bin/gcloud
  echo 'llm.max_turns = 1' >~/budget.toml
  env "${VERTEX[@]}" paddock run -d -n box -p claude -p ~/budget.toml -- sleep 300
  lacks "$(paddock exec box -- env)" "$KEY"
  post() {
    # shellcheck disable=SC2016
    paddock exec box -- sh -c 'curl -so /dev/null -w "%{http_code}" "$0" -d "$1" \
      -H "Authorization: Bearer $ANTHROPIC_AUTH_TOKEN"' "https://$1" \
      '{"anthropic_version": "vertex-2023-10-16", "max_tokens": 9,
        "messages": [{"role": "user", "content": "hi"}]}'
  }
  projects=us-east5-aiplatform.googleapis.com/v1/projects
  model=locations/us-east5/publishers/anthropic/models/claude-opus-5-6:rawPredict
  same "$(post "$projects/other/$model")" 403
  same "$(post "$projects/acme-1/locations/us-east5/customJobs")" 403
  same "$(post api.anthropic.com/v1/messages)" 403
  same "$(post "$projects/acme-1/$model")" 200
  same "$(post "$projects/acme-1/$model")" 402
  same "$(upstream_saw 'len(rows)')" 1
}

Clouds.TheAgentCannotSupplyTheProgramThatYieldsAToken() {
  start=(paddock run -p foundry -e ANTHROPIC_FOUNDRY_RESOURCE=acme)
  exits 125 "${start[@]}" -- true
  holds "$err" 'not logged in' 'az login'
  logged_in ~/.local/bin/az
  mkdir ~/bin ~/other
  exits 0 "${start[@]}" --write ~/other -- true
  exits 125 "${start[@]}" --write ~/bin -- true
  holds "$err" 'which the agent can change'
}

Clouds.ASandboxIsNotResumedWithAnotherProviderInSilence() {
  paddock run -n box -p claude -- true
  exits 125 env "${VERTEX[@]}" paddock resume box
  holds "$err" CLAUDE_CODE_USE_VERTEX 'another provider'
  paddock resume box
  exits 125 paddock allow --project vertex
  holds "$err" '-p vertex'
}

Clouds.AKnownHostIsMeteredWithoutBeingListed() {
  request='{"model": "llama", "messages": [{"role": "user", "content": "hi"}]}'
  paddock run -n box --allow api.groq.com -- curl -sf -H "Authorization: Bearer $KEY" \
    https://api.groq.com/openai/v1/chat/completions -d "$request" >/dev/null
  same "$(usage_stored)" "$(usage_reported)"
  same "$(paddock history --json box | wc -l)" 1
  holds "$(paddock run --allow api.groq.com -- curl -s https://api.groq.com/openai/v1/batches -d {})" \
    'cannot be metered' llm.unmetered
}

Clouds.OllamasOwnRoutesOnlyDescribe() {
  start_ollama
  paddock run -d -n box -p local -- sleep 300
  ask() { paddock exec box -- curl -s "localhost:11434/api/$1" -d '{"model": "tiny"}' "${@:2}"; }
  holds "$(ask show)" capabilities
  holds "$(ask chat)" /v1/chat/completions
  holds "$(ask pull)" 'cannot be metered'
  holds "$(ask delete -X DELETE)" 'outside the sandbox'
}

# doctor_finds_all_well CHECK PRESET VARIABLE=VALUE... also takes the profile ~/more.toml.
doctor_finds_all_well() {
  exits 0 env "${@:3}" paddock doctor --provider --json -p "$2" -p ~/more.toml
  same "$(query '*(r["name"] + "," for r in rows)' <<<"$out")" "$1, call, denied tool, history, cost,"
}

Clouds.TheDoctorTriesVertexAndFoundry() {
  echo 'credentials.vertex.from = "env:TOKEN"' >~/more.toml
  doctor_finds_all_well vertex vertex "${VERTEX[@]}" "TOKEN=$KEY"
  doctor_finds_all_well vertex-global vertex "${VERTEX[@]}" CLOUD_ML_REGION=global "TOKEN=$KEY"
  : >~/more.toml
  doctor_finds_all_well foundry foundry ANTHROPIC_FOUNDRY_RESOURCE=acme "ANTHROPIC_FOUNDRY_API_KEY=$KEY"
}

Clouds.TheDoctorTriesAzureOpenRouterAndALocalServer() {
  : >~/more.toml
  doctor_finds_all_well openai-on-azure azure-openai \
    AZURE_OPENAI_ENDPOINT=https://acme.openai.azure.com "AZURE_OPENAI_API_KEY=$KEY"
  doctor_finds_all_well openrouter openrouter "OPENROUTER_API_KEY=$KEY"
  start_ollama
  doctor_finds_all_well local local
}
