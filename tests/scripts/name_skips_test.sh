#!/usr/bin/env bash
set -euo pipefail

# outcome CI REASON... prints what name-skips says of a log with those skips, and its status.
outcome() {
  local status=0
  CI=$1 scripts/name-skips <(printf 'a.cpp:1: Skipped\n%s\n[  SKIPPED ] A.B\n' "${@:2}") 2>&1 || status=$?
  echo "status $status"
}

data='outside test data is absent: recordings'
diff <(outcome '' "$data" 'no root' "$data") - <<END
1 skipped: no root
2 skipped: $data
status 0
END
diff <(outcome true "$data") - <<END
1 skipped: $data
status 0
END
diff <(outcome true "$data" 'no root') - <<END
1 skipped: no root
1 skipped: $data
In CI, a test may be skipped only for want of outside test data.
status 1
END
