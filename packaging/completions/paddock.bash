# shellcheck shell=bash
# Completion for paddock(1).

# Reads the sandboxes' names from the daemon, which starts one if there is none.
_paddock_sandboxes() {
  "${COMP_WORDS[0]}" ls --json 2>/dev/null | sed -nE 's/.*"name": ?"([^"]*)".*/\1/p'
}

_paddock_flags() {
  case $1 in
    run) echo --profile --name --project --broad --git --allow --publish --forward --rm --detach \
      --quiet --env-file ;;
    resume) echo --allow --publish --detach --quiet ;;
    explain) echo --profile --allow --name --json ;;
    stop) echo --grace --force ;;
    rm) echo --force ;;
    ls | doctor) echo --json ;;
    log) echo --follow --json ;;
    history) echo --full --request --thread --markdown --search --json ;;
    budget) echo --max-turns --max-tokens --max-cost --json ;;
    usage) echo --by --since --json ;;
    trust) echo --project --revoke ;;
    approvals) echo --json --remembered --forget ;;
    approve) echo --sandbox --always ;;
    deny) echo --sandbox --always --reason ;;
    audit) echo --json --head --key --database ;;
    ui) echo --listen --host --certificate --key --no-open ;;
    mcp) echo --profile --allow --project --rm ;;
    checkpoints) echo --json ;;
    diff) echo --json --from --to --stat ;;
    undo) echo --to --force --dry-run ;;
    apply) echo --project --force --dry-run ;;
    fork) echo --at ;;
    replay) echo --json --keep --run ;;
    import) echo --name --profile ;;
    daemon) echo --config ;;
    launcher) echo --listen --user ;;
  esac
}

_paddock_offer() { mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$@" -- "$word"); }

_paddock_offer_paths() {
  compopt -o filenames 2>/dev/null
  _paddock_offer "$1"
}

_paddock() {
  local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
  local command=${COMP_WORDS[1]} index
  COMPREPLY=()

  if [ "$COMP_CWORD" -eq 1 ]; then
    _paddock_offer -W 'run resume exec attach stop rm allow publish ls log history check trust
      forget budget usage rotate revoke explain draft doctor daemon launcher
      approvals
      approve
      deny
      freeze
      thaw
      audit
      ui
      mcp
      cp
      checkpoints
      diff
      undo
      apply
      fork
      replay
      export
      import
      snapshot
      trigger --help --version'
    return
  fi

  # What follows "--" is the agent's command.
  for ((index = 2; index < COMP_CWORD; index++)); do
    [ "${COMP_WORDS[index]}" = -- ] || continue
    if [ "$previous" = -- ]; then _paddock_offer -c; else _paddock_offer_paths -f; fi
    return
  done

  case $previous in
    -p | --profile | --config | --listen | --env-file) _paddock_offer_paths -f ;;
    --project) _paddock_offer_paths -d ;;
    --user) _paddock_offer -u ;;
    -n | --name | --git | --allow | --publish | --forward | --grace | --request) ;;
    --thread | --search | --since | --max-turns | --max-tokens | --max-cost) ;;
    --by) _paddock_offer -W 'day model sandbox' ;;
    *)
      case $command:$word in
        *:-*) _paddock_offer -W "$(_paddock_flags "$command") --help" ;;
        audit:*) _paddock_offer -W 'verify head key' ;;
        snapshot:*) _paddock_offer -W 'build ls rm' ;;
        trigger:*) _paddock_offer -W test ;;
        check:*) _paddock_offer_paths -f ;;
        resume:* | exec:* | attach:* | stop:* | rm:* | allow:* | publish:* | log:* | history:* | \
          rotate:* | revoke:* | draft:* | forget:* | budget:* | approvals:* | freeze:* | thaw:* | mcp:* | checkpoints:* | diff:* | undo:* | apply:* | fork:* | replay:* | export:* | usage:*)
          _paddock_offer -W "$(_paddock_sandboxes)"
          ;;
      esac
      ;;
  esac
}

complete -F _paddock paddock
