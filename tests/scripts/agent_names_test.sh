#!/usr/bin/env bash
# What Paddock knows of an agent is in config/, so no C++ names one that has a preset.
set -euo pipefail

mapfile -t presets < <(grep -l '^commands = ' config/presets/*.toml)
[ "${#presets[@]}" -ge 6 ]
names=$(basename -s .toml "${presets[@]}" | paste -sd '|')

# Prints each line under that folder with a name as a word, or as a part of an identifier.
mentions() {
  local files
  mapfile -d '' files < <(find "$1" -type f -print0)
  awk -v names="(^|[^a-z])($names)([^a-z]|\$)" '
    { line = $0 }
    # A dialect may say which client a quirk of the wire is for, and Gemini is also a provider.
    FILENAME ~ /\/llmproxy\// { sub(/(^| )\/\/ .*/, "", line); gsub(/[Gg]emini/, "", line) }
    { words = line; gsub(/[A-Z][a-z]/, " &", words) }
    tolower(line) ~ names || tolower(words) ~ names { print FILENAME ":" FNR ": " $0 }' "${files[@]}"
}

tree=$(mktemp -d)
trap 'rm -rf "$tree"' EXIT
mkdir "$tree/jail" "$tree/llmproxy"
printf '%s\n' 'int pipe_api;' 'PADDOCK_CODEX_CONFIG' 'moveQwenFiles();' '// Gemini CLI' >"$tree/jail/a.h"
printf '%s\n' 'gemini_calls();  // for Codex' 'get("x-claude-id");' >"$tree/llmproxy/a.h"
diff <(mentions "$tree" | cut -d: -f1,2 | sort) <(printf "$tree/%s\n" jail/a.h:{2,3,4} llmproxy/a.h:2)

found=$(mentions src)
if [ -n "$found" ]; then
  printf 'Say this in a preset, as docs/agents.md describes:\n%s\n' "$found" >&2
  exit 1
fi
