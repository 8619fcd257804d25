# Sets `base`, the commit that work starts from, and `base_name`, its branch.
#   prefer=local   the operator's branch, unless that is only behind its remote
#   prefer=remote  the remote's, since the work is for a pull request
#   prefer=known   as local, with no fetch
find_base() {
  base_name=${base_branch:-$(theirs symbolic-ref --quiet --short HEAD || true)}
  own=$(commit_of "${base_branch:+refs/heads/}${base_branch:-HEAD}" || true)
  upstream=
  if [ -n "$base_branch" ] || [ "$prefer" = remote ]; then find_upstream; fi

  base=${upstream:-$own}
  [ -n "$base" ] || fail "there is no branch $base_name in $repository or on its remote; correct base_branch"
  if [ "$prefer" != remote ] && [ -n "$own" ] && [ "$own" != "$base" ] && ! theirs merge-base --is-ancestor "$own" "$base"; then
    base=$own
    theirs merge-base --is-ancestor "$upstream" "$own" ||
      answer note "$base_name and $remote/$base_name have each gone their own way; the branch starts from yours."
  fi
}

find_upstream() {
  remote=$(theirs config "branch.$base_name.remote" || echo origin)
  theirs config "remote.$remote.url" >/dev/null || return 0
  known=refs/shunter/fetched/${base_branch:-HEAD}
  if [ "$prefer" = known ]; then
    upstream=$(commit_of "$known" || true)
  elif fetch_ref "${base_branch:+refs/heads/}${base_branch:-HEAD}" "$known"; then
    upstream=$fetched
  else
    upstream=$(commit_of "refs/remotes/$remote/${base_branch:-HEAD}" || commit_of "$known" || true)
    answer note "${base_branch:-The default branch} could not be fetched, so the branch starts from the last known copy."
  fi
}

# Sets `fetched`, and keeps it under the ref $2. The operator's remote-tracking branches do not move.
fetch_ref() {
  # By way of a ref of its own, so that Workers which start together do not fight over one.
  arriving=refs/shunter/arriving/${tree##*/}
  theirs -c http.lowSpeedLimit=1 -c http.lowSpeedTime=60 fetch $quietly --no-tags --refmap= "$remote" "+$1:$arriving" || return
  fetched=$(commit_of "$arriving")
  theirs update-ref "$2" "$fetched" 2>/dev/null || true
  theirs update-ref -d "$arriving"
}
