# Prints what `setup` made, as `made PATTERN`, and what it changed, as `changed MODE OBJECT<tab>PATH`.
. ./git.sh
. ./inside/clone.sh
enter_clone
scratch=$tree/.git/shunter-scratch
delete "$scratch"
mkdir "$scratch"

lines "$dependencies" >"$scratch/patterns"
# File by file where that is affordable, so that a Worker can add to a folder that setup began.
made() {
  ours ls-files --others --exclude-from="$scratch/patterns" "$@" | awk 'NR <= 1001' >"$scratch/files"
  if [ "$(wc -l <"$scratch/files")" -le 1000 ]; then cat "$scratch/files"; else
    ours ls-files --others --exclude-from="$scratch/patterns" "$@" --directory --no-empty-directory
  fi
}
# Also what the repository ignores, since the Worker may change that.
{
  made --exclude-standard
  made --exclude-from=.git/info/exclude | { ours check-ignore --stdin || true; }
  ours ls-files --others --ignored --directory --exclude-from="$scratch/patterns"
} | sort -u | as_patterns >"$scratch/made"
cat "$scratch/made" >>.git/info/exclude
sed 's/^/made /' "$scratch/made"

cp -p .git/index "$scratch/index"
export GIT_INDEX_FILE="$scratch/index"
ours add --update
ours diff-index --cached --no-renames HEAD >"$scratch/changes"
cut -d' ' -f2,4- "$scratch/changes" | sed -e 's/ [A-Z]	/	/' -e 's/^/changed /'
