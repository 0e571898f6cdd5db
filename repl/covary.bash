# Bash completion for covary. The words come from --help, so they are never out of date.
_covary() {
  local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} command=() words
  local commands='/^Commands:/,/^$/s/^ \+\([a-z]\+\).*/\1/p'
  # Any other first word is a script, which must not be run.
  if ((COMP_CWORD > 1)); then
    "$1" --help | sed -n "$commands" | grep -qxF -- "${COMP_WORDS[1]}" || return 0
    command=("${COMP_WORDS[1]}")
  fi
  case $before:$word in
  --solver:*) words="auto dense statespace grid lowrank groups distributed approximate vecchia inducing" ;;
  -k:*) words=$("$1" plugin list | grep -v ' ') ;;
  --likelihood:*) words=$("$1" plugin list | sed -n 's/ (a likelihood)$//p') ;;
  *:-*) words=$("$1" "${command[@]}" --help | grep -oE '^ +(-[a-z], )?--?[a-z][a-z-]*' | tr -d ,) ;;
  "$1":* | plugin:*) words=$("$1" "${command[@]}" --help | sed -n "$commands") ;;
  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}
complete -o default -F _covary covary
