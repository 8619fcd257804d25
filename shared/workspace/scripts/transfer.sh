# Takes commits from a workspace into the operator's repository as a bundle, which is only data.

# Keeps the commit $1 under the hidden ref `pin`. It must come from the bundle, and hold the commit $2.
receive_commits() {
  if confined cat "$tree/.git/shunter.bundle" >"$meta/bundle" 2>/dev/null; then
    [ "$(theirs bundle list-heads "$meta/bundle" HEAD)" = "$1 HEAD" ] || fail "the workspace's bundle lacks its commit"
    theirs -c fetch.fsckObjects=true fetch $quietly --no-tags "$meta/bundle" HEAD
  else # a fast-forward to another ticket's commit
    offered=$(lines "$parts" | cut -d' ' -f1)
    [ -z "$(theirs rev-list -n 1 "$1" --not "$2" $offered)" ] || fail "the workspace has no bundle of its commit"
  fi
  rm "$meta/bundle"
  theirs merge-base --is-ancestor "$2" "$1" || fail "the workspace's commit lacks what was delivered before"
  move_ref "$pin" "$1"
}

# Updates one of Shunter's own refs. A lock that outlasts the wait was left by a git that was killed.
move_ref() {
  theirs -c core.filesRefLockTimeout=2000 update-ref -m shunter "$@" 2>/dev/null && return
  rm -f "$(theirs rev-parse --path-format=absolute --git-common-dir)/$1.lock"
  theirs update-ref -m shunter "$@"
}

# Deletes the ref $1, if it is at $2. Git locks packed-refs for that, which a kill must not leave locked for good.
delete_ref() {
  said=$(theirs -c core.filesRefLockTimeout=2000 -c core.packedRefsTimeout=30000 update-ref -d "$@" 2>&1) && return
  common=$(theirs rev-parse --path-format=absolute --git-common-dir)
  # Only the lock that has outlasted its wait: a git that is alive may hold the other.
  case $said in
    *"packed-refs.lock': File exists"* | *"packed-refs.new: File exists"*) rm -f "$common/packed-refs.lock" "$common/packed-refs.new" ;;
    *"$1.lock': File exists"*) rm -f "$common/$1.lock" ;;
    *) fail "$said" ;;
  esac
  delete_ref "$@"
}
