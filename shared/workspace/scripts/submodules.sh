# Checks out the submodules of the work tree $2, whose counterpart in the operator's checkout is $1.
#
# A commit comes from the operator's copy of the submodule, or else from the URL that their own checkout gives for it.
# The commit's .gitmodules could name any repository that the operator's credentials open.
check_out_submodules() {
  [ -f "$2/.gitmodules" ] || return 0
  ours -C "$2" ls-files --stage | sed -n 's/^160000 \([0-9a-f]*\) 0	/\1 /p' | while read -r commit path; do
    name=$(ours config --file "$2/.gitmodules" --get-regexp '\.path$' | awk -v path="$path" '
      { at = index($0, ".path "); if (substr($0, at + 6) == path) print substr($0, 11, at - 11) }')
    url=$(submodule_url "$1" "$name")
    copy=$store/modules/$(echo "$1/$path" | git hash-object --stdin).git
    if ! (copy_submodule "$1/$path" "$commit") 2>/dev/null; then
      answer note "The submodule $path could not be checked out."
      continue
    fi
    if [ ! -d "$2/$path/.git" ]; then
      ours init --quiet --template= "$2/$path"
      echo "$copy/objects" >"$2/$path/.git/objects/info/alternates"
      mkdir -p "$2/$path/.git/info"
      grep -v '^/' "$tree/.git/info/exclude" >"$2/$path/.git/info/exclude" || true
      [ ! -f "$copy/shallow" ] || cp "$copy/shallow" "$2/$path/.git"
    fi
    # With no credentials in it, and so that `git submodule update --init` in a setup finds nothing to do.
    url=$(echo "$url" | sed 's|^\(https*://\)[^/]*@|\1|')
    ours -C "$2/$path" config remote.origin.url "$url"
    ours -C "$2/$path" config remote.origin.fetch '+refs/heads/*:refs/remotes/origin/*'
    ours -C "$2" config "submodule.$name.url" "$url"
    ours -C "$2/$path" update-ref refs/remotes/given "$commit"
    ours -C "$2/$path" checkout --quiet --detach "$commit"
    (check_out_submodules "$1/$path" "$2/$path")
  done
}

copy_submodule() {
  locks= # this subshell must not release its parent's
  lock "$store.lock"
  mkdir -p "$store/modules"
  make_bare "$copy" "$repository"
  if [ -e "$1/.git" ] && unattended -C "$1" cat-file -e "$2"; then from=$1; else from=$url; fi
  [ -n "$from" ] && copy_commit "$copy" "$from" "$2" && ours --git-dir="$copy" cat-file -e "$2"
}

submodule_url() {
  [ -f "$1/.gitmodules" ] || return 0
  url=$(unattended -C "$1" config "submodule.$2.url" || git config --file "$1/.gitmodules" "submodule.$2.url" || true)
  case $url in ./* | ../*)
    parent=$(unattended -C "$1" config remote.origin.url || echo "$1")
    parent=${parent%/} url=${url#./}
    while [ "${url#../}" != "$url" ]; do url=${url#../} parent=${parent%/*}; done
    url=$parent/$url
    ;;
  esac
  echo "$url"
}
