#!/usr/bin/env bash
set -euo pipefail
tree=$(mktemp -d)
trap 'rm -rf "$tree"' EXIT
mkdir "$tree/base" "$tree/jail" "$tree/egress"

printf '#include "base/fd.h"\n#include "jail/spec.h"\n#include <sys/types.h>\n' >"$tree/jail/a.h"
scripts/check-layers "$tree"

for include in '"egress/dns.h"' '<cli/cli.h>' '"../egress/dns.h"'; do
  echo "#include $include" >"$tree/jail/b.h"
  if scripts/check-layers "$tree" 2>"$tree/report"; then
    echo "jail/ was allowed to include $include" >&2
    exit 1
  fi
  grep -q 'src/jail/b.h:1: jail may not include' "$tree/report"
done
