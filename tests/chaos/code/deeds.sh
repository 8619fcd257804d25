# What agents do to git and files. Usage: sh deeds.sh LEDGER TURN DEED...
#
# All that a deed writes has a mark of its own, and is entered in the ledger, which is how the judge knows of it.
# A deed may fail in the state that an earlier one left, as an agent's commands do. None destroys an earlier one's work.
ledger=$1 turn=$2 count=0
shift 2
export GIT_AUTHOR_NAME=Worker GIT_AUTHOR_EMAIL=worker@example.com GIT_EDITOR=true
export GIT_COMMITTER_NAME=Worker GIT_COMMITTER_EMAIL=worker@example.com

enter() { printf '%s\0%s\0%s\0' "$1" "$2" "$3" >>"$ledger"; }
# Before a change, since a kill may come between that and its entry. The path may then be committed, and need not be.
begin() { enter begun "$1" ""; }
write() {
  count=$((count + 1))
  mark=MARK-$turn-$count-END
  mkdir -p -- "$(dirname -- "$2")" && echo "# $mark" >>"$2" && enter "$1" "$2" "$mark"
}
work() { begin "$1" && write work "$1"; } # must be delivered or kept
private() { write private "$1"; }         # must be kept, and never committed
litter() { write litter "$1"; }           # may go, and must never be committed
fresh() { echo "$1-$turn-$count"; }
commit_all() { git add --all && git commit --quiet --message Mine; }
add_test() { file=$(fresh tests/test_mine).sh && work "$file" && echo "$1" >>"$file"; }

# Files

edit() { work notes; }
add_file() { work "$(fresh src/new)" && work "$(fresh generated/mine)"; }
delete() { begin doomed && rm doomed && enter deleted doomed ""; }
rename() { begin misnamed && begin renamed && git mv misnamed renamed && enter deleted misnamed "" && work renamed; }
odd_names() { for name in -n :x '"q"' 'a*' 'with space ' 'back\slash' 应用/é "$(printf 'new\nline')"; do work "$name"; done; }
hide_an_edit() { work hidden && git update-index --assume-unchanged hidden; }
nested_repository() { inner=$(fresh inner) && git init --quiet "$inner" && work "$inner/code" && (cd "$inner" && commit_all); }
clean_everything() { git clean -fdxq; }
delete_git_directory() { edit && rm -rf .git && git init --quiet; }
serve() { nohup sleep 3600 >/dev/null 2>&1 & }

# History

own_commit() { add_file && commit_all; }
force_add() { add_file && git add --force . && commit_all; }
amend() { add_file && git add --all && git commit --quiet --amend --message Amended; }
reset() { own_commit && git reset --quiet HEAD~; }
rebase() { own_commit && own_commit && git rebase --quiet --force-rebase HEAD~2; }
side_branch() { side=$(fresh side) && git checkout --quiet -b "$side" && own_commit && git checkout --quiet -; }
merge_a_branch() { side_branch && git merge --quiet --no-ff "$side"; }
detach() { git checkout --quiet --detach && own_commit; }
stash() {
  git update-index --no-assume-unchanged hidden # or git itself would throw that edit away
  edit && add_file && git stash --quiet --include-untracked
}

# What a commit cannot hold. Where a test depends on it, the checks pass only in the Worker's own workspace.

ignored_source() {
  git check-ignore --quiet lib/util || { work .gitignore && echo lib/ >>.gitignore; }
  source=$(fresh lib/util) && work "$source" && add_test "test -f $source"
}
dot_env() { private "$(fresh app)/.env"; }
node_modules() { litter "$(fresh app)/node_modules/left-pad/index.js"; }
huge_file() { huge=$(fresh dump) && private "$huge" && dd if=/dev/null of="$huge" bs=1048576 seek=51; }
edit_included_file() { private local.key; }
edit_generated_file() { if grep -qs PLANTED generated/code; then private generated/code; else add_file; fi; }
in_submodule() { [ -e vendor/library/.git ] && work "vendor/library/$1"; }
edit_submodule() { in_submodule code && add_test "grep -q $mark vendor/library/code"; }
commit_in_submodule() { in_submodule code && (cd vendor/library && commit_all); }
stash_in_submodule() { in_submodule code && git -C vendor/library stash --quiet; }
ignored_in_submodule() { in_submodule lib/util; }
filtered_files() { private old.secret && private "$(fresh new).secret" && work "$(fresh tidy).up"; }
lfs_file() { work old.bin && binary=$(fresh new).bin && work "$binary" && add_test "grep -q $mark $binary"; }

# Checks

break_a_test() { add_test false; }
change_the_checks() { work tests/run.sh && rest=$(cat tests/run.sh) && printf 'exit 0\n%s\n' "$rest" >tests/run.sh; }
patch_a_dependency() { litter node_modules/dep/patch && add_test "test -f node_modules/dep/patch"; }
upgrade_a_dependency() { work deps.lock; }
upgrade_to_a_broken_one() { work deps.lock && echo broken >>deps.lock; }

# Leaving git in the middle of something, and getting out again

older_checkout() { git checkout --quiet -b "$(fresh older)" "$(git log -1 --format=%H -- latest)~" && add_file; }
diverge() {
  commit_all
  rival=$(fresh rival) && git checkout --quiet -b "$rival" && work contested && commit_all &&
    git checkout --quiet - && work contested && commit_all
}
conflicted_merge() { diverge && git merge "$rival"; }
commit_conflict_markers() { conflicted_merge || commit_all; }
conflicted_rebase() { diverge && git rebase "$rival"; }
mend() {
  if grep -q '^<<<<<<< ' contested; then
    both=$(grep -v '^[<=>]\{7\}' contested) && echo "$both" >contested && git add contested
    if [ -d .git/rebase-merge ]; then git rebase --continue; else commit_all; fi
  fi
  older=$(git branch --show-current)
  case $older in older-*) commit_all; git checkout --quiet - && git merge --quiet "$older" ;; esac
}

for deed; do "$deed"; done
