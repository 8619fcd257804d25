# Safe to repeat at any point. The remaining arguments are commits to merge in.
repository=$1 path=$2 branch=$3 base=$4 start=$5
shift 5
cd "$repository"

# The mark is there only until the worktree is whole, so nothing that a Worker wrote is ever removed.
if [ -e "$path.making" ]; then rm -rf "$path"; fi

# A branch that someone has checked out, to review it, must not move under them.
is_checked_out_elsewhere() {
  git worktree list --porcelain | {
    while IFS= read -r line; do
      case $line in
        "worktree "*) where=${line#worktree } ;;
        "branch refs/heads/$1") [ "$where" = "$path" ] || exit 0 ;;
      esac
    done
    exit 1
  }
}
while is_checked_out_elsewhere "$branch"; do
  answer note "$branch is checked out elsewhere, so the work goes on in $branch-more."
  start=$(git rev-parse "refs/heads/$branch") branch=$branch-more
done

if [ ! -e "$path/.git" ]; then
  touch "$path.making"
  if [ -n "$start" ] && ! resolves "$start"; then
    answer note "The commit $start is gone, so the branch starts afresh."
    start=
  fi
  if ! resolves "refs/heads/$branch"; then
    if [ -z "$start" ] && [ -n "$base" ]; then
      # Into a ref of its own, so that Workers which start together do not fight over the remote-tracking one.
      fetched=refs/shunter/fetched/${branch##*/}
      remote=$(git config "branch.$base.remote" || echo origin)
      fetch() { git fetch --quiet --no-tags --no-write-fetch-head --refmap= "$remote" "+$1:$fetched"; }
      if [ "${base#refs/pull/}" != "$base" ]; then
        # Work on a pull request has nothing to fall back on: any other start would be other code.
        fetch "$base"
        start=$(git rev-parse "$fetched")
        git update-ref -d "$fetched"
      elif ! git remote get-url "$remote" >/dev/null 2>&1; then
        start=refs/heads/$base
      elif fetch "refs/heads/$base"; then
        start=$(git rev-parse "$fetched")
        git update-ref -d "$fetched"
      else
        start=refs/remotes/$remote/$base
        resolves "$start" || start=refs/heads/$base
        answer note "$base could not be fetched, so the branch starts from the last known copy."
      fi
    fi
    git branch --no-track "$branch" "${start:-HEAD}"
  fi
  # Git can trip over a sibling worktree that is half registered.
  for try in 1 2 3 4; do
    if git worktree add --quiet --force --force "$path" "$branch"; then break; fi
    [ "$try" != 4 ]
    rm -rf "$path"
    sleep 0.2
  done
  for commit; do
    if ! (cd "$path" && unattended merge --quiet --no-edit "$commit" >/dev/null); then
      git -C "$path" merge --abort || true
      answer note "The work in commit $commit conflicts with this branch, and is not merged in."
    fi
  done
  rm "$path.making"
fi

if [ -n "$(git status --porcelain)" ]; then
  answer note "Uncommitted changes in $repository were left behind; this branch does not have them."
fi
answer branch "$branch"
answer head "$(git -C "$path" rev-parse HEAD)"
