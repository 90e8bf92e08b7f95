# shellcheck shell=bash
# The OpenAI Agents SDK's E2B client and E2B's newest SDK, which need a newer Node.
# shellcheck source=tests/e2e/e2b/kit.sh
source "$SOURCE/tests/e2e/e2b/kit.sh"

# tags for all: full

newer_sdk() { OPENSSL_CONF=/dev/null PATH=$TOOLS/bin:$PATH sdk "$@"; }

set_up_E2bClients() {
  needs_conda
  start_e2b '[[profiles.careful.tools]]' 'kind = "shell"' 'match = "forbidden"' 'action = "deny"'
}

E2bClients.OpenAisSandboxSessionWorks() {
  newer_sdk clients openAiSession e2b
  newer_sdk clients openAiSession e2b_code_interpreter
}

E2bClients.AnOpenAiAgentMeetsTheRules() {
  newer_sdk clients openAiAgent
}

E2bClients.TheNewestSdkWorks() {
  newer_sdk clients newestSdk
  SDK=code-interpreter-newest newer_sdk code contexts
  SDK=code-interpreter-newest newer_sdk code javascript
}
