#compdef awaitscope
# Commands and options come from the program's own help, so that they cannot fall behind it.

local -x ARGP_HELP_FMT=rmargin=1000
local program=$words[1] row
local -a match mbegin mend commands options

if ((CURRENT == 2)); then
    for row in ${(f)"$(_call_program commands $program --help)"}; do
        [[ $row == (#b)'  '([a-z]##)' '##([^ ]*) ]] && commands+=("$match[1]:$match[2]")
    done
    _describe command commands
    return
fi

shift words
((CURRENT--))
[[ $words[1] == gdb ]] && { _normal; return }

for row in ${(f)"$(_call_program options $program $words[1] --help)"}; do
    [[ $row == (#b)' '##(-?', '|)(--[a-z-]##)(=[A-Z]##|)' '##([^ ]*) ]] || continue
    local name=$match[2] value=${match[3]#=} about=${match[4]//[][]/} action=
    case $name:$value in
    --format:*) action="(${${${about//\([^\)]#\)/}//,/}// or / })" ;;
    *:DIR) action=_directories ;;
    *:FILE | *:PATH) action=_files ;;
    esac
    options+=("*$name${value:+=}[$about]${value:+:$value:$action}")
done
_arguments $options '-o[Write to FILE]:FILE:_files' \
    '*:target:_alternative "files:file:_files" "processes:process:_pids"'
