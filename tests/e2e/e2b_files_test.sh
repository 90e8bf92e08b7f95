# shellcheck shell=bash
# E2B's files, through the unmodified SDK.
# shellcheck source=tests/e2e/e2b/kit.sh
source "$SOURCE/tests/e2e/e2b/kit.sh"

E2bFiles.AreWrittenReadAndArranged() {
  start_e2b
  sdk files transfers
  sdk files arranges
}

E2bFiles.AreWatched() {
  start_e2b
  sdk files watches
}

E2bFiles.SignedUrlsOpenOneFileOfOneSandbox() {
  start_e2b
  sdk files signs
}

E2bFiles.BadUploadsChangeNothing() {
  start_e2b
  sdk files refuses
}

# tags: root-only
E2bFiles.WorkOnAService() {
  start_e2b_service
  sdk files transfers
  sdk files arranges
  sdk files signs
  sdk files watches

  name=$(sdk files leavesAFile)
  as 5001 stop "$name"
  same "$(as 5001 cp "$name:left" -)" text
}
