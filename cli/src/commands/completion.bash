# shellcheck shell=bash
# Completion of revkeeper for bash 3.2 and later.
_revkeeper() {
    # bash's own words are split at = and :, and still have their quotes and variables.
    local line=${COMP_LINE:0:COMP_POINT} words last word rest
    COMPREPLY=()
    # Nothing on the line is ever run.
    [[ $line != *[\`\(\)]* && $line != *\$\{* ]] && eval "words=($line)" 2>/dev/null || return
    [[ $line != *[[:space:]] ]] || words+=("")
    last=${words[${#words[@]} - 1]}
    while IFS= read -r word; do
        [[ $word != :* && $word == "$last"* ]] || continue
        # What was typed stays as it is, with its ~ or its variables.
        rest=${word#"$last"}
        [[ -z $rest ]] || printf -v rest %q "$rest"
        [[ $word == */ ]] || rest+=" "
        COMPREPLY+=("$2$rest")
    done < <(REVKEEPER_COMPLETE=words "${words[@]}" 2>/dev/null)
}
complete -o nospace -F _revkeeper revkeeper
