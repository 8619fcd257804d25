# Finds the work in a workspace that is on no commit of the operator's.

# Says so, and ends the script, if the folder is gone or is not a clone of Shunter's making.
enter_clone() {
  [ -d "$tree" ] || { answer problem gone && exit 0; }
  [ -f "$tree/.git/shunter.config" ] && [ -d "$meta/given.git" ] || { answer problem no-clone && exit 0; }
  cd "$tree"
  # Or a broken clone would be taken for part of whatever repository lies above it.
  export GIT_CEILING_DIRECTORIES="${tree%/*}"
  scratch=$meta/scratch
  delete "$scratch"
  mkdir -p "$scratch/empty"
  lines "$disposable" >"$scratch/disposable"
  cp -p .git/index "$scratch/index" 2>/dev/null || true
  export GIT_INDEX_FILE="$scratch/index"
  # These marks would hide an edit.
  ours ls-files -v | sed -n 's/^[a-zS] //p' >"$scratch/hidden"
  if [ -s "$scratch/hidden" ]; then
    ours update-index --no-assume-unchanged --stdin <"$scratch/hidden"
    while IFS= read -r path; do [ ! -e "$path" ] || lines "$path"; done <"$scratch/hidden" | ours update-index --no-skip-worktree --stdin
  fi
}

# Prints those of the paths on standard input that the ignore patterns in the file $1 match.
matching() {
  sed 's|^"\{0,1\}|&./|' |
    { ours -C "$scratch/empty" --git-dir="$meta/given.git" --work-tree=. -c core.excludesFile="$1" check-ignore --no-index --stdin || true; } |
    sed 's|^\("\{0,1\}\)\./|\1|'
}

# Prints the lines of standard input that are not in the file $1.
without() { awk 'FILENAME == ARGV[1] { listed[$0]; next } !($0 in listed)' "$1" -; }

not_disposable() {
  cat >"$scratch/candidates.$1"
  [ -s "$scratch/candidates.$1" ] || return 0
  matching "$scratch/disposable" <"$scratch/candidates.$1" >"$scratch/matched.$1"
  without "$scratch/matched.$1" <"$scratch/candidates.$1" | while IFS= read -r path; do
    [ -e "$path/CACHEDIR.TAG" ] || [ -e "$path/pyvenv.cfg" ] || printf '%s\n' "$path"
  done
}

# Prints the tracked files that are just as `setup` left them.
as_setup_left() {
  [ -s "$meta/changed-by-setup" ] || return 0
  while IFS='	' read -r entry path; do
    [ "$(lines "$path" | ours hash-object --stdin-paths 2>/dev/null)" = "${entry#* }" ] ||
      { [ "${entry%% *}" = 000000 ] && [ ! -e "$path" ]; } || continue
    printf '%s\n' "$path"
  done <"$meta/changed-by-setup"
}

# Prints each submodule that is checked out beneath the folder $1, at any depth, with a slash at its end.
submodules_in() {
  [ -f "$1.gitmodules" ] || return 0
  within "./$1" ls-files --stage | sed -n 's/^160000 [0-9a-f]* 0	//p' | while IFS= read -r path; do
    [ ! -e "$1$path/.git" ] || { echo "$1$path/" && submodules_in "$1$path/"; }
  done
}
within() { (unset GIT_INDEX_FILE && ours -C "$@"); }

# Answers with each thing that is not in HEAD, by kind.
name_leftovers() {
  as_setup_left >"$scratch/by-setup"
  submodules_in "" >"$scratch/submodules"
  ours update-index -q --refresh >/dev/null || true
  {
    ours diff-index --name-only --no-renames --ignore-submodules=none HEAD | without "$scratch/by-setup"
    ours -c core.excludesFile="$scratch/disposable" ls-files --others --exclude-standard --directory --no-empty-directory | not_disposable 1
    while IFS= read -r path; do
      [ -z "$(within "./$path" rev-list -n 1 --branches --glob='refs/stas[h]' --not HEAD --remotes)" ] || echo "${path%/}"
    done <"$scratch/submodules"
  } | answer_each uncommitted

  lines "$outputs" >>"$scratch/disposable"
  {
    ours ls-files --others --ignored --exclude-standard --directory
    while IFS= read -r path; do
      within "./$path" ls-files --others --ignored --exclude-standard --directory |
        folder=$path awk '{ quote = sub(/^"/, "") ? "\"" : ""; print quote ENVIRON["folder"] $0 }'
    done <"$scratch/submodules"
  } | not_disposable 2 >"$scratch/ignored"
  {
    grep '^"' "$scratch/ignored" || true
    grep -v '^"' "$scratch/ignored" | sed 's|^|./|' | tr '\n' '\0' |
      xargs -0 sh -c '[ $# = 0 ] || find "$@" ! -type d -cnewer "$0"' "$meta/stamp" | cut -c3-
  } | sort -u | not_disposable 3 | answer_each ignored

  ours for-each-ref --no-merged HEAD --format='%(objectname) %(refname:short)' refs/heads refs/stash | while read -r commit name; do
    [ -z "$(ours rev-list -n 1 "$commit" --not HEAD --glob='refs/given/*')" ] || answer unmerged "$name"
  done
}
