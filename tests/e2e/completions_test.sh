# shellcheck shell=bash
# The completions and the man page that the build makes from the CLI's definition.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"

DESCRIBED=$SCRATCH/described

set_up_Completions() {
  paddock run -q -n box -- true
  touch mine.toml 'two words'
  mkdir fold
  touch foldable
}

# completes TYPED COMPLETED types a line and a tab. The "Z" after it shows that the shell is done.
completes() {
  keys C-u
  keys -l "paddock $1"
  keys Tab Z
  becomes "paddock ${2}Z" last_line
}

last_line() { term capture-pane -pJ | sed -n 's/^in> //p' | tail -n 1 | sed 's/ *$//'; }

# What all three shells do, in the one that is on the terminal.
try_the_shell() {
  completes 'hist' 'history '
  completes '--vers' '--version '
  completes 'audit ve' 'audit verify '
  completes 'audit verify --dat' 'audit verify --database '
  completes 'audit head --dat' 'audit head --dat'
  completes 'daemon --ready' 'daemon --ready'
  completes 'launcher --user roo' 'launcher --user root '

  completes 'stop bo' 'stop box '
  completes 'stop other bo' 'stop other box '
  completes 'snapshot rm bo' 'snapshot rm bo'
  completes 'fork --at 3 bo' 'fork --at 3 box '
  completes 'fork box bo' 'fork box bo'
  completes 'resume --allow a.example:443 bo' 'resume --allow a.example:443 box '
  completes 'explain -n bo' 'explain -n box '
  completes 'run -n bo' 'run -n bo'

  completes 'usage --by mo' 'usage --by model '
  completes 'run -p cla' 'run -p claude '
  completes 'run -p claude --profile min' 'run -p claude --profile mine.toml '
  completes 'run --project fol' 'run --project fold/'
  completes 'run --git min' 'run --git min'
  completes 'check min' 'check mine.toml '
  completes 'export box tw' 'export box two\ words '
  completes 'run -- sha256s' 'run -- sha256sum '
  completes 'exec box -- cat min' 'exec box -- cat mine.toml '
}

open_shell() {
  term -f /dev/null new-session -d -x 100 -y 50 "$@"
  shows 'in>'
}

Completions.WorkInBash() {
  printf '%s\n' "PS1='in> '" "source $DESCRIBED/paddock.bash" >~/.bashrc
  open_shell bash -i
  try_the_shell
  completes 'usage --by=mo' 'usage --by=model '
}

# tags: full
Completions.WorkInZsh() {
  mkdir ~/functions
  cp "$DESCRIBED/paddock.zsh" ~/functions/_paddock
  # shellcheck disable=SC2016 # zsh expands it
  printf '%s\n' "PS1='in> '" 'fpath=(~/functions $fpath)' 'autoload compinit' 'compinit -u' >~/.zshrc
  open_shell zsh -i
  try_the_shell
  completes 'approve --al' 'approve --always '
  completes 'approve --sandbox --al' 'approve --sandbox --al'
  keys C-u 'paddock run -' Tab
  shows '--allow +-- Allow \[METHODS \]host\[:port\]\[/path\]'
  keys C-u 'paddock a' Tab
  shows 'attach +-- Join a running sandbox; Ctrl-\\ detaches'
}

# tags: full
Completions.WorkInFish() {
  # With this folder, fish does not start by reading every man page.
  mkdir -p ~/.config/fish/completions ~/.local/share/fish/generated_completions
  cp "$DESCRIBED/paddock.fish" ~/.config/fish/completions
  printf '%s\n' 'function fish_prompt; printf "in> "; end' 'set fish_autosuggestion_enabled 0' \
    >~/.config/fish/config.fish
  open_shell fish -i
  try_the_shell
  holds "$(fish -c 'complete -C "paddock att"')" 'Join a running sandbox; Ctrl-\ detaches'
}

# The names of the commands, or the long flags, that `paddock WORD... --help` lists.
listed_commands() { paddock "$@" --help | sed -nE '/^(Subcommands|Run):/I,/^Examples:/s/^  ([a-z-]+) .*/\1/p'; }
listed_flags() { paddock "$@" --help | sed -nE '/--help/d; s/^ +(-.,)? *(--[a-z-]+)( .*|$)/\2/p'; }

# page_covers WORD... checks the section of this command, and those of the commands beneath it.
page_covers() {
  local section flag beneath
  section=$(sed -n "/^\.SS $*\( \|$\)/,/^\.S[SH] /p" ~/page)
  starts "$section" ".SS $*"
  for flag in $(listed_flags "$@"); do matches "$section" $'\\.TP\n(-., )?'"${flag}[[:space:]]"; done
  for beneath in $(listed_commands "$@"); do page_covers "$@" "$beneath"; done
}

ManPage.HasEveryCommandAndFlagOfTheHelp() {
  sed 's/\\-/-/g; s/\\f[BIR]//g' "$DESCRIBED/paddock.1.in" >~/page
  holds "$(listed_commands)" run daemon
  holds "$(listed_commands audit)" verify
  holds "$(listed_flags run)" --profile --rm
  for command in $(listed_commands); do page_covers "$command"; done
  holds "$(<~/page)" '.SS diff [OPTIONS] [NAME] [PATHS...]' 'Ctrl-\e detaches' 'Not with --always.'
  lacks "$(<~/page)" ready-fd
}
