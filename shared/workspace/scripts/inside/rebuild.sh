# Gives the work tree a `fresh` .git at the commit `current`. With `restore` it puts back the tracked files that it lacks.
. ./git.sh
. ./inside/clone.sh
cd "$tree"
if [ -n "$fresh" ]; then
  # What there is of an old one is kept. The new one is not whole until it has its shunter.config.
  [ ! -d .git ] || mv .git .git.old
  rm -f .git
  cp -R "$meta/new.git" .git
  [ ! -d .git.old ] || mv .git.old .git/old
  [ ! -f "$meta/habits/shallow" ] || cp "$meta/habits/shallow" .git
  ours symbolic-ref HEAD "refs/heads/$branch"
  ours update-ref HEAD "$current"
  ours read-tree HEAD
  [ -z "$merging" ] || echo "$merging" >.git/MERGE_HEAD
  cp -R "$meta/habits/info" .git
  cp "$meta/habits/shunter.config" .git
fi
enter_clone
[ -z "$restore" ] || ours ls-files -z --deleted | ours checkout-index -z --stdin
