# shellcheck shell=bash
# Commands and options come from the program's own help, so that they cannot fall behind it.

_awaitscope_help() {
    ARGP_HELP_FMT=rmargin=1000 "$@" --help 2>/dev/null
}

_awaitscope() {
    local program=$1 word=$2 previous=$3 command=${COMP_WORDS[1]} choices
    # bash makes a word of an equals sign.
    [[ $word == = ]] && word=
    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}

    if ((COMP_CWORD == 1)); then
        choices=$(_awaitscope_help "$program" | grep -oP '^  \K[a-z]+(?=  )|--[a-z]+(?=  )')
    elif [[ $command == gdb ]]; then
        return
    elif [[ $word == -* ]]; then
        choices=$(_awaitscope_help "$program" "$command" | grep -oP '^ +(-., )?\K--[a-z-]+')
    elif [[ $previous == --format ]]; then
        choices=$(_awaitscope_help "$program" "$command" | grep -oP -- '--format=\S+ +\K.*' |
            sed 's/([^)]*)//g; s/,\| or / /g')
    elif [[ $word == [0-9]* && $previous != -* ]]; then
        choices=$(cd /proc && compgen -G '[0-9]*')
    else
        return
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

# With no reply, bash completes a file's name.
complete -o default -F _awaitscope awaitscope
