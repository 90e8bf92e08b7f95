#!/usr/bin/env bash
set -euo pipefail
tree=$(mktemp -d)
trap 'rm -rf "$tree"' EXIT
mkdir "$tree/base" "$tree/jail" "$tree/egress"

printf '#include "base/fd.h"\n#include "jail/spec.h"\n#include <sys/types.h>\n' >"$tree/jail/a.h"
scripts/check-layers "$tree"

# refuses FILE INCLUDE WHY
refuses() {
  echo "#include $2" >"$tree/$1"
  if scripts/check-layers "$tree" 2>"$tree/report"; then
    echo "$1 was allowed to include $2" >&2
    exit 1
  fi
  grep -q "src/$1:1: $3" "$tree/report"
  rm "$tree/$1"
}

for include in '"egress/dns.h"' '<cli/cli.h>' '"../egress/dns.h"'; do
  refuses jail/b.h "$include" 'jail may not include'
done

mkdir -p "$tree/llmproxy/dialects" "$tree/api"
printf '#include "%s"\n' base/fd.h llmproxy/dialect.h llmproxy/dialects/b.h >"$tree/llmproxy/dialects/a.h"
echo '#include "llmproxy/dialect.h"' >"$tree/api/a.h"
scripts/check-layers "$tree"

refuses llmproxy/dialects/b.h '"egress/dns.h"' 'llmproxy may not include from egress'
refuses llmproxy/b.h '"llmproxy/dialects/a.h"' 'the headers of llmproxy/dialects are private'
refuses llmproxy/b.h '"dialects/a.h"' 'the headers of llmproxy/dialects are private'
refuses api/b.h '<llmproxy/dialects/a.h>' 'the headers of llmproxy/dialects are private'
