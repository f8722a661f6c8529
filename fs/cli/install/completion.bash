# shellcheck shell=bash
# Completes lrufs in bash. Commands and flags come from --help, so they cannot fall behind.

_lrufs() {
  local program=${1/#\~/$HOME} current=$2 previous=$3 command=${COMP_WORDS[1]} help words
  # Bash makes three words of --flag=value.
  [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
  [[ $current == = ]] && current=

  if ((COMP_CWORD == 1)) || [[ $command == help ]]; then
    words=$("$program" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p')
    mapfile -t COMPREPLY < <(compgen -W "$words --help --version" -- "$current")
    return
  fi

  help=$("$program" "$command" --help 2>/dev/null)
  if [[ $current == -* ]]; then
    words=$(sed -n 's/^  \(-., \)\{0,1\}\(--[a-z-]*\) .*/\2/p' <<<"$help")
  elif [[ $previous == --log-level ]]; then
    words='debug info warning error off'
  elif [[ $previous == --policy ]]; then
    words='lru lirs'
  elif [[ $previous == --max-* ]]; then
    words=unlimited
  elif [[ $previous == -o || $previous == --options ]]; then
    words='allow_other allow_root ro noexec'
  elif [[ $help == *"  $previous "[A-Z]* && $help != *"  $previous "@(FILE|PATH)* ]]; then
    words=
  elif [[ $help == *"  $previous FILE"* || $help == "Usage: lrufs $command PATH"* ]]; then
    compopt -o default
    return
  else
    compopt -o dirnames
    return
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -F _lrufs lrufs
