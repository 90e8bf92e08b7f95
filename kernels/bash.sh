# shellcheck shell=bash
# A bash context's interpreter; see interpreter.py. A cell comes as its variables and its code,
# each ended by a zero byte.
paddock_channel=$1
set --

paddock_assignments() {
  local setting
  for setting; do printf '%s=%q ' "${setting%%=*}" "${setting#*=}"; done
}

trap : INT
echo 'done' >&"$paddock_channel"
# shellcheck disable=SC2034 # the eval uses the code
while IFS= read -r -d '' -u "$paddock_channel" paddock_variables &&
  IFS= read -r -d '' -u "$paddock_channel" paddock_code; do
  [[ -z $paddock_variables ]] || paddock_variables=$(eval "paddock_assignments $paddock_variables")
  # Sourced, so that an interruption can return from it and what it declares is global.
  trap 'return 130 2>/dev/null' INT
  eval "$paddock_variables"' source <(printf %s "$paddock_code")'
  paddock_status=$?
  trap : INT
  if ((paddock_status != 0)); then
    printf '{"type":"error","name":"ExitStatus","value":"%d","traceback":"exit status %d"}\n' \
      "$paddock_status" "$paddock_status" >&"$paddock_channel"
  fi
  echo 'done' >&"$paddock_channel"
done
