# Makes a clone around the files in `tree`, changing none of them. Safe to repeat.
#
# That repairs one whose .git was deleted, and takes over a linked worktree of the operator's repository.
. ./git.sh
. ./objects.sh
. ./clone.sh
(umask 077 && mkdir -p "$meta")
lock "$meta/lock"

if [ ! -f "$tree/.git/shunter.config" ] || [ ! -d "$given" ]; then
  new=$meta/new.git
  if [ ! -f "$new/shunter.config" ]; then
    current=$head merging=
    if [ -f "$tree/.git" ] && link=$(unattended -C "$tree" rev-parse --absolute-git-dir); then
      current=$(unattended -C "$tree" rev-parse HEAD) merging=$(cat "$link/MERGE_HEAD" 2>/dev/null || true)
      case $link in "$their_git"/worktrees/*) echo "$link" >"$meta/link" ;; esac
    fi
    open_stores
    for commit in $head $current $merging; do give "$commit"; done
    delete "$new.part"
    mkdir "$new.part"
    make_git_directory "$new.part"
    note_limits "$new.part"
    copy_habits "$new.part"
    set -- --git-dir="$new.part" --work-tree="$tree"
    ours "$@" symbolic-ref HEAD "refs/heads/$branch"
    ours "$@" update-ref HEAD "$current"
    ours "$@" read-tree HEAD
    [ -z "$merging" ] || echo "$merging" >"$new.part/MERGE_HEAD"
    # What was ignored and is newer than the checkout may be the Worker's.
    [ -e "$meta/stamp" ] || touch -r "$tree/.git" "$meta/stamp" 2>/dev/null || touch -t 197001020000 "$meta/stamp"
    [ ! -d "$tree/.git" ] || mv "$tree/.git" "$meta/old.git.$$"
    mv "$new.part" "$new"
  fi
  rm -f "$tree/.git"
  mv "$new" "$tree/.git"
fi
if [ -n "$restore" ] && [ ! -e "$meta/restored" ]; then
  ours -C "$tree" ls-files -z --deleted | ours -C "$tree" checkout-index -z --stdin
  touch "$meta/restored"
fi
theirs update-ref "$pin" "$head"

# Git's record of a linked worktree holds its branch, and the repositories of its submodules.
if [ -f "$meta/link" ]; then
  link=$(cat "$meta/link")
  [ ! -d "$link/modules" ] || find "$tree" -name .git -type f | while IFS= read -r file; do
    module=$(unattended --git-dir="$file" rev-parse --absolute-git-dir) && [ "${module#"$link"/}" != "$module" ] || continue
    delete "$file.new"
    copy_folder "$module" "$file.new"
    git config --file "$file.new/config" --unset core.worktree || true
    rm "$file" && mv "$file.new" "$file"
  done
  delete "$link" && rm "$meta/link"
fi
