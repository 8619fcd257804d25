# Moves commits from a workspace to the operator's repository as a bundle, which is only data.
bundle=$tree/.git/shunter.bundle

# Packs what HEAD adds to the commits $1, which the operator has.
pack_commits() {
  rm -f "$bundle" "$bundle.lock"
  [ -z "$(ours -C "$tree" rev-list -n 1 HEAD --not $1)" ] || ours -C "$tree" bundle create --quiet "$bundle" HEAD --not $1
}

# Unpacks them, and keeps the commit $1 under the hidden ref `pin`.
receive_commits() {
  if [ -f "$bundle" ]; then theirs -c fetch.fsckObjects=true fetch $quietly --no-tags "$bundle" HEAD; fi
  move_ref "$pin" "$1"
}

# Updates one of Shunter's own refs. A lock that outlasts the wait was left by a git that was killed.
move_ref() {
  theirs -c core.filesRefLockTimeout=2000 update-ref -m shunter "$@" 2>/dev/null && return
  rm -f "$(theirs rev-parse --path-format=absolute --git-common-dir)/$1.lock"
  theirs update-ref -m shunter "$@"
}
