# Makes a clone around the files in `tree`, changing none of them. Safe to repeat.
#
# That repairs one whose .git was deleted, and takes over a linked worktree of the operator's repository.
. ./git.sh
. ./objects.sh
. ./clone.sh
(umask 077 && mkdir -p "$meta")
lock "$meta/lock"
# Found from the repository's side, since the work tree's own link could name anything.
link=$(grep -lsxF "$tree/.git" "$their_git"/worktrees/*/gitdir | sed 's|/gitdir$||;q')

# Git's record of a linked worktree holds the repositories of its submodules too.
[ ! -d "$link/modules" ] || [ -z "$link" ] || find "$tree" -mindepth 2 -name .git -type f | while IFS= read -r file; do
  module=$(unattended --git-dir="$file" rev-parse --absolute-git-dir) && [ "${module#"$link"/}" != "$module" ] || continue
  delete "$file.new"
  copy_folder "$module" "$file.new"
  git config --file "$file.new/config" --unset core.worktree || true
  rm "$file" && mv "$file.new" "$file"
done

current=$head merging= fresh=
if [ ! -f "$tree/.git/shunter.config" ] || [ ! -d "$given" ]; then
  fresh=yes
  if [ -n "$link" ]; then
    current=$(unattended --git-dir="$link" rev-parse HEAD) merging=$(cat "$link/MERGE_HEAD" 2>/dev/null || true)
  fi
  open_stores
  for commit in $head $current $merging; do give "$commit"; done
  make_git_directory
  make_private_folders
  copy_habits
  note_limits
  # What was ignored and is newer than the checkout may be the Worker's.
  [ -e "$meta/stamp" ] || touch -r "$tree/.git" "$meta/stamp" 2>/dev/null || touch -t 197001020000 "$meta/stamp"
fi
[ ! -e "$meta/restored" ] || restore=
inside ./inside/rebuild.sh current merging fresh
[ -z "$restore" ] || touch "$meta/restored"
theirs update-ref "$pin" "$head"
[ -z "$link" ] || delete "$link"
