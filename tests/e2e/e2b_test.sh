# shellcheck shell=bash
# E2B's listener and control plane, through the unmodified SDK.
# shellcheck source=tests/e2e/e2b/kit.sh
source "$SOURCE/tests/e2e/e2b/kit.sh"

E2b.CreatesAndKills() {
  start_e2b
  sdk sandboxes createsAndKills
}

# tags: root-only
E2b.CreatesAndKillsOnAService() {
  start_e2b_service
  sdk sandboxes createsAndKills
}
