# Looks at the branch `target`, where it is checked out, and puts right what a merge that was cut off has left there.
#
# A merge holds the index's lock, as git would, from before it looks at the files until the branch has moved. What it
# is about to do is in the folder `journal`, so that it can be undone if the branch has not moved.

. ./processes.sh
. ./branches.sh
. ./obstacles.sh

git=unattended
journal=$their_git/shunter-merge
lock_text="Shunter is merging"

# Git would move the branch that it stands for, and leave that one's files behind.
! real=$(theirs symbolic-ref --quiet --short "refs/heads/$target") || fail "$target is another name for $real; merge into that"

# Goes to the target's checkout, and sets `checkout` and `index`. Both are empty if there is none.
enter_checkout() {
  checkout=$(checkout_of "$target") index=
  cd "${checkout:-$repository}"
  [ -z "$checkout" ] || index=$($git rev-parse --path-format=absolute --git-path index)
}

# Prints what a person is in the middle of, if that keeps the target from moving.
why_busy() {
  if is_being_rebased "$target"; then echo "a rebase of $target is in progress" && return; fi
  if is_being_bisected "$target"; then echo "a bisect of $target is in progress" && return; fi
  [ -n "$checkout" ] || return 0
  for state in MERGE_HEAD:merge CHERRY_PICK_HEAD:cherry-pick REVERT_HEAD:revert sequencer:cherry-pick rebase-apply:patch; do
    if [ -e "${index%/*}/${state%:*}" ]; then echo "a ${state#*:} is in progress in $checkout" && return; fi
  done
  [ -z "$($git ls-files --unmerged)" ] || echo "$checkout has unresolved conflicts"
}

holds_index_lock() { [ "$(head -c 100 "$index.lock" 2>/dev/null)" = "$lock_text" ]; }

take_index_lock() {
  tries=0
  until holds_index_lock || (set -C && echo "$lock_text" >"$index.lock") 2>/dev/null; do
    [ $((tries += 1)) -le 100 ] || return 1
    sleep 0.05
  done
}

# Takes the repository's lock for merges, and clears up after one that was killed.
lock_merges() {
  lock "$journal.lock"
  task=SHUNTER_TASK=merge/$(lines "$their_git" | cksum | tr ' ' -)
  [ ! -d "$journal" ] || end_processes "$task"
  export "$task"
  clear_up killed
}

clear_up() (
  { read -r target && read -r old && read -r new && IFS= read -r checkout && IFS= read -r index; } 2>/dev/null <"$journal/plan" || checkout= new=
  if [ "$1" = killed ] && [ -e "$journal/moving" ]; then
    for file in "$their_git/refs/heads/$target.lock" ${index:+"${index%/*}/HEAD.lock"}; do
      case $(cat "$file" 2>/dev/null) in "" | "$new") rm -f "$file" ;; esac
    done
  fi
  if [ -n "$checkout" ] && cd "$checkout" 2>/dev/null; then
    if [ -e "$journal/writing" ] && [ "$(checkout_of "$target")" = "$checkout" ] && ! $git merge-base --is-ancestor "$new" HEAD; then
      take_index_lock || fail "$index.lock is held, so files of a merge that was cut off are still in $checkout"
      undo_files "$1"
    fi
    rm -f "$journal/writing"
    ! holds_index_lock || rm "$index.lock"
  fi
  delete "$journal"
)

# Puts the index back, and each file that is as the merge wrote it. One that a person has edited since is left.
undo_files() {
  export GIT_INDEX_FILE="$journal/index"
  rm -f "$GIT_INDEX_FILE.lock"
  cp -p "$index" "$GIT_INDEX_FILE"
  $git read-tree -m -i "$new" HEAD 2>/dev/null || true
  changed_paths --diff-filter=d "$old" "$new" | while IFS= read -r path; do
    unquote
    if is_as_written "$1"; then rm "./$path" && { rmdir -p "./${path%/*}" 2>/dev/null || true; }; fi
  done
  changed_paths "$old" "$new" | $git checkout-index --quiet --index --stdin 2>/dev/null || true
  mv "$GIT_INDEX_FILE" "$index"
}

is_as_written() {
  if [ -L "./$path" ]; then [ "$(readlink "./$path")" = "$($git cat-file blob "$new:$path")" ] && return; fi
  [ -f "./$path" ] && [ ! -L "./$path" ] && $git cat-file --filters "$new:$path" >"$journal/file" </dev/null || return 1
  [ "$1" != killed ] || { head -c "$(wc -c <"./$path")" "$journal/file" | cmp -s - "./$path" && return; } 2>/dev/null
  cmp -s "$journal/file" "./$path"
}
