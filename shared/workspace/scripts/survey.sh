# Resolves `path` and the `projects`' directories, and finds the repository that tracks `path`, if one does.
. ./git.sh

real() {
  case $1 in "~/"*) set -- "$HOME/${1#"~/"}" ;; esac
  ([ -d "$1" ] && cd -P -- "$1" 2>/dev/null && pwd) || true
}
lines "$projects" | while IFS= read -r project; do answer project "$(real "$project")"; done
directory=$(real "$path")
[ -n "$directory" ] || exit 0
answer directory "$directory"
[ -n "$isolate" ] || exit 0

cd "$directory"
if ! found=$(git rev-parse --show-toplevel --show-prefix 2>&1); then
  # Whatever git's reason, a checkout that it refuses must not be taken for a plain folder, and edited.
  has_git() { [ -e .git ] && [ ! -d .git/shunter-placeholder ]; }
  until has_git || [ "$PWD" = / ]; do cd ..; done
  case $found in
    *"not a git repository (or any"* | *"not found"*) has_git || { answer in_place no-repository && exit 0; } ;;
  esac
  answer refusal "$found"
  exit 0
fi
repository=${found%%"$newline"*}
prefix=${found#"$repository"}
if ! on=$(checked_out); then
  answer in_place no-commit
elif [ -n "${prefix#"$newline"}" ] && ! theirs cat-file -e "HEAD:${prefix#"$newline"}" 2>/dev/null; then
  # As in a home folder that is kept in git: no clone would have it.
  answer in_place untracked
else
  answer repository "$repository"
  answer checked_out "$on"
  state=${XDG_STATE_HOME:-$HOME/.local/state}/shunter
  [ -d "$state" ] || mkdir -p "$state"
  answer state "$(real "$state")"
fi
