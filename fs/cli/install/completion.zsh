#compdef lrufs
# Completes lrufs in zsh. Commands and flags come from --help, so they cannot fall behind.

setopt local_options extended_glob
local program=${~words[1]} line action operand
local -a match mbegin mend specs

if (( CURRENT == 2 )) || [[ $words[2] == help ]]; then
  for line in ${(f)"$(_call_program commands ${(q)program} --help)"}; do
    [[ $line == (#b)'  '([a-z]##)(' '[A-Z]##)##'  '' '#([A-Z]*) ]] && specs+=("$match[1]:$match[3]")
  done
  _describe -t commands command specs
  return
fi

for line in ${(f)"$(_call_program flags ${(q)program} ${(q)words[2]} --help)"}; do
  if [[ $line == (#b)'Usage: lrufs '[a-z]##' '(*)' [FLAGS]' ]]; then
    for operand in ${=match[1]}; do
      [[ $operand == PATH ]] && specs+=(":$operand:_files") || specs+=(":$operand:_files -/")
    done
  elif [[ $line == (#b)'  '(-?', '|)(--[a-z-]##)' '([A-Z=]#)' '##(*) ]]; then
    case $match[3] in
      FILE) action=_files ;;
      PATH) action='_files -/' ;;
      POLICY) action='(lru lirs)' ;;
      LEVEL) action='(debug info warning error off)' ;;
      *) action=' ' ;;
    esac
    specs+=("*$match[2]${match[3]:+=}[${match[4]//:/\\:}]${match[3]:+:$match[3]:$action}")
    [[ -n $match[1] ]] && specs+=("*${match[1][1,2]}[${match[4]//:/\\:}]${match[3]:+:$match[3]: }")
  fi
done

shift words
(( CURRENT-- ))
_arguments -S $specs
