# Says whether the commits `old` and `base` give a session the same AGENTS.md, skills and agents.
. ./git.sh
set -f

# Names what the commit $1 has at the other arguments, on each level. A path that it lacks gives an empty line.
objects_at() {
  commit=$1 && shift
  lines "$levels" | while IFS= read -r level; do
    for path; do printf '%s:%s\n' "$commit" "${level#/}$path"; done
  done | theirs cat-file --batch-check='%(objectname)' --follow-symlinks | sed 's/.* missing$//'
}

# A config can name any other file.
[ -z "$(objects_at "$base" $configs)" ] || exit 0
set -- AGENTS.md $configs $inherited
[ "$(objects_at "$old" "$@")" != "$(objects_at "$base" "$@")" ] || answer same yes
