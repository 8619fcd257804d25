# Finds what in the current work tree would be lost if some paths were written. `$git` is the command that runs git there.

# Takes off the marks that would hide an edit. It is for a copy of the index.
reveal_edits() {
  $git ls-files -v | sed -n 's/^[a-zS] //p' >"$scratch/hidden"
  [ -s "$scratch/hidden" ] || return 0
  $git update-index --no-assume-unchanged --stdin <"$scratch/hidden"
  while IFS= read -r path; do [ ! -e "$path" ] || lines "$path"; done <"$scratch/hidden" | $git update-index --no-skip-worktree --stdin
}

# Lists the tracked files, and those of them that are edited or staged, by the index $1.
note_edits() (
  export GIT_INDEX_FILE="$scratch/edits.index"
  rm -f "$GIT_INDEX_FILE" "$GIT_INDEX_FILE.lock"
  [ ! -f "$1" ] || cp -p "$1" "$GIT_INDEX_FILE"
  reveal_edits
  $git update-index -q --unmerged --ignore-submodules --refresh >/dev/null || true
  $git ls-files >"$scratch/tracked"
  {
    $git diff-files --name-only --ignore-submodules=all
    $git diff-index --cached --name-only --no-renames HEAD
  } >"$scratch/edited"
)

# Reads paths, and prints the edited, untracked and ignored files that are at one, beneath one, or in place of its folder.
in_the_way() {
  cat >"$scratch/wanted"
  {
    awk '
      function is_under(path, set) { while (sub(/\/[^\/]*$/, "", path)) if (path in set) return path }
      FILENAME == ARGV[1] { edited[$0]; next }
      { wanted[$0]; if (found = is_under($0, edited)) print found }
      END { for (path in edited) if (path in wanted || is_under(path, wanted)) print path }' "$scratch/edited" "$scratch/wanted"
    without "$scratch/tracked" <"$scratch/wanted" | while IFS= read -r path; do
      unquote
      until [ -e "./$path" ] || [ -L "./$path" ]; do
        [ "${path%/*}" != "$path" ] || continue 2
        path=${path%/*}
        [ ! -d "./$path" ] || [ -L "./$path" ] || continue 2
      done
      $git --literal-pathspecs ls-files --others -- "$path"
    done
  } | sort -u
}

# Turns `path` from git's spelling into the file's own.
unquote() {
  case $path in \"*) path=$(printf "./$(lines "$path" | sed -e 's/^"//' -e 's/"$//' -e 's/%/%%/g' -e 's/\\"/"/g')") && path=${path#./} ;; esac
}
