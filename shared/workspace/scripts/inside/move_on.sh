# Prints a line once the clone is at `start`. Having begun to write files it goes on to the end, if it is run again.

. ./git.sh
. ./obstacles.sh
. ./inside/clone.sh

enter_clone
[ ! -f "$meta/habits/shallow" ] || cp "$meta/habits/shallow" .git
scratch=$tree/.git/shunter-scratch begun=.git/shunter-moving-to-$start
delete "$scratch" .git/index.lock .git/HEAD.lock
mkdir "$scratch"
if [ ! -e "$begun" ]; then
  [ "$(ours rev-parse HEAD)" = "$head" ] && [ ! -e .git/MERGE_HEAD ] || exit 0
  note_edits .git/index
  [ -z "$(changed_paths "$head" "$start" | in_the_way)" ] || exit 0
  : >"$begun"
fi

each_path() {
  changed_paths --diff-filter="$1" "$head" "$start" >"$scratch/paths" && shift
  [ ! -s "$scratch/paths" ] || ours --literal-pathspecs "$@" --pathspec-from-file="$scratch/paths"
}
each_path D rm --quiet --force --ignore-unmatch
each_path d checkout --quiet "$start"
offer_branch "$branch" "$start"
ours symbolic-ref HEAD "refs/heads/$branch"
[ "$former_branch" = "$branch" ] || ours update-ref -d "refs/heads/$former_branch"
[ -z "$target" ] || offer_branch "$target" "$start" 2>/dev/null || true
echo moved
