# Moves the branch `target` from `old` to `new`, and its files with it where it is checked out. Safe to repeat.
#
# `steps` lists the commits between the two, as `ticket parent commit`. Unless it answers `landed`, nothing has changed.

. ./git.sh
. ./target.sh

stop() { answer "$@" && exit 0; }
stop_if_moved() { [ "$(commit_of "refs/heads/$target" || true)" = "$old" ] || stop moved yes; }

stop_if_files_are_in_the_way() {
  note_edits "$index"
  [ -n "$(changed_paths "$old" "$new" | in_the_way)" ] || return 0
  lines "$steps" | while read -r ticket parent commit; do
    changed_paths "$parent" "$commit" | in_the_way | answer_each in_the_way "$ticket"
  done
  exit 0
}

# As `read-tree -m -u` would, but that overwrites an ignored file which has appeared since the look. HEAD is a stand-in.
write_files() (
  own=$($git rev-parse --absolute-git-dir)
  export GIT_INDEX_FILE="$journal/index" GIT_DIR="$journal/git" GIT_WORK_TREE="$checkout"
  mkdir -p "$GIT_DIR/info"
  lines "$their_git" >"$GIT_DIR/commondir"
  lines "$old" >"$GIT_DIR/HEAD"
  for file in config.worktree info/sparse-checkout; do [ ! -e "$own/$file" ] || cp "$own/$file" "$GIT_DIR/$file"; done
  $git checkout --quiet --detach --no-overwrite-ignore "$new"
)

move_files() {
  cp -p "$index" "$journal/index"
  (export GIT_INDEX_FILE="$journal/index" && $git update-index -q --ignore-submodules --refresh >/dev/null) || true
  stop_if_files_are_in_the_way
  : >"$journal/writing"
  if ! said=$(write_files 2>&1); then
    (undo_files failed) && rm "$journal/writing"
    stop_if_files_are_in_the_way
    fail "git could not update the files in $checkout: $said"
  fi
  # Before the branch, or a commit that a person began in between would undo the merge.
  mv "$journal/index" "$index"
}

lock_merges
trap 'clear_up ended; unlock "$journal.lock"' EXIT
! theirs merge-base --is-ancestor "$new" "refs/heads/$target" 2>/dev/null || stop landed yes

enter_checkout
scratch=$journal
mkdir "$journal"
printf '%s\n' "$target" "$old" "$new" "$checkout" "$index" >"$journal/plan"
[ -z "$checkout" ] || take_index_lock || stop busy "another git holds $index.lock"
stop_if_moved
[ "$(checkout_of "$target")" = "$checkout" ] || stop moved yes
busy=$(why_busy)
[ -z "$busy" ] || stop busy "$busy"

[ -z "$checkout" ] || move_files
: >"$journal/moving"
if ! said=$($git -c core.filesRefLockTimeout=2000 update-ref -m "merge: by Shunter" "refs/heads/$target" "$new" "$old" 2>&1); then
  stop_if_moved
  fail "git could not move $target: $said"
fi
answer landed yes
