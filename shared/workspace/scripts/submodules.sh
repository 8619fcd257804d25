# Checks out the submodules of the commit `head`.
#
# A commit comes from the operator's copy of the submodule, or else from the URL that their own checkout gives for it.
# The commit's .gitmodules could name any repository that the operator's credentials open.
check_out_submodules() {
  : >"$meta/submodules"
  copy_submodules "" "$their_git" "$head"
  inside ./inside/submodules.sh
}

# Copies and lists those of the commit $3 in the git directory $2, which is checked out at the path $1.
copy_submodules() {
  unattended --git-dir="$2" ls-tree -r --full-tree "$3" | sed -n 's/^160000 commit \([0-9a-f]*\)	/\1 /p' | while read -r commit path; do
    case /$path/ in */../* | */.git/*) continue ;; esac
    name=$(unattended --git-dir="$2" config --blob "$3:.gitmodules" --get-regexp '\.path$' 2>/dev/null | awk -v path="$path" '
      { at = index($0, ".path "); if (substr($0, at + 6) == path) print substr($0, 11, at - 11) }')
    [ -n "$name" ] || continue
    url=$(submodule_url "$repository${1:+/$1}" "$name")
    whole=${1:+$1/}$path
    copy=$store/modules/$(echo "$repository/$whole" | git hash-object --stdin).git
    if (copy_submodule "$repository/$whole" "$commit") 2>/dev/null; then
      # With no credentials in it, and so that `git submodule update --init` in a setup finds nothing to do.
      lines "$commit$newline$copy$newline$1$newline$whole$newline$name$newline$(echo "$url" | sed 's|^\(https*://\)[^/]*@|\1|')" >>"$meta/submodules"
      (copy_submodules "$whole" "$copy" "$commit")
    else
      answer note "The submodule $whole could not be checked out."
    fi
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
