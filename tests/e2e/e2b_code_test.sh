# shellcheck shell=bash
# E2B's runCode and its contexts, through the unmodified SDK.
# shellcheck source=tests/e2e/e2b/kit.sh
source "$SOURCE/tests/e2e/e2b/kit.sh"

E2bCode.RunsPlainPython() {
  start_e2b
  sdk code python plain
}

E2bCode.RunsJavaScript() {
  start_e2b
  sdk code javascript
}

E2bCode.RunsBashAndRefusesOtherLanguages() {
  start_e2b
  sdk code bashAndOtherLanguages
}

E2bCode.KeepsContextsApart() {
  start_e2b
  sdk code contexts
}

E2bCode.InterruptsACellWhoseClientHasGone() {
  start_e2b
  sdk code interruption plain
}

E2bCode.TellsOfLostVariables() {
  start_e2b
  sdk code loss
  sdk code lossByAStop
}

E2bCode.KeepsContextsAcrossARestartOfTheDaemon() {
  start_e2b
  sdk code restartOfTheDaemon "$(daemon_status pid)"
}

E2bCode.TakesOnlyTheSandboxsOwnTokens() {
  start_e2b
  sdk code tokens
}

E2bCode.PassesTheGateAndIsOnTheTimeline() {
  start_e2b '[[profiles.careful.tools]]' 'kind = "shell"' 'match = "forbidden|^rm "' 'action = "deny"' \
    '[[profiles.careful.tools]]' 'kind = "shell"' 'match = "risky"' 'action = "ask"' \
    '[[profiles.closed.tools]]' 'name = "exec"' 'action = "deny"'
  sdk code rules
}

# tags: root-only
E2bCode.RunsOnAService() {
  start_e2b_service
  sdk code contexts
}

# tags for all: full

E2bCode.RunsPythonInIPython() {
  start_e2b
  sdk code python ipython
  sdk code interruption ipython
}

E2bCode.GivesTablesAndCharts() {
  start_e2b
  sdk code richResults plain
  sdk code richResults ipython
}

E2bCode.EndsAnInterpreterThatCannotBeInterrupted() {
  start_e2b
  sdk code stubbornCell
}

E2bCode.RefusesWhatIsTooLarge() {
  start_e2b
  sdk code limits
}

E2bCode.TheExampleAnalysesSales() {
  start_e2b
  sdk code example "$SOURCE/examples/data-analysis"
}
