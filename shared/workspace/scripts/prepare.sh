# Brings a new or spare workspace to a commit, and says whether `setup` has yet to run there. Safe to repeat.
#
# The commit is `start`, or the pull request `pull`, or else the base. `merges` are merged into it.
# With `branch` it is a Worker's, and `pin` keeps its commit in the operator's repository.
. ./git.sh
. ./base.sh
. ./objects.sh
. ./clone.sh
. ./submodules.sh
. ./transfer.sh

main() {
  find_base
  find_start
  open_stores "$base"
  give "$start"
  if ! { is_reusable && move_to_start; }; then
    clone_afresh
  fi
  [ -z "$base_name" ] || [ "$base_name" = "$branch" ] || offer_base
  offer_parts
  merge_parts
  [ -z "$overlay" ] || lay_over
  check_out_submodules "$repository" "$tree"
  [ -z "$include" ] || copy_included_files
  [ -z "$branch" ] || name_uncommitted_files

  head=$(ours -C "$tree" rev-parse HEAD)
  if [ -n "$pin" ]; then
    move_ref "$pin" "$start"
    if [ "$head" != "$start" ]; then
      pack_commits "$start $merges"
      receive_commits "$head"
    fi
  fi
  mkdir -p "$tree/$subdirectory"
  if [ -n "$setup_key" ] && [ ! -f "$meta/set-up" ]; then
    touch "$meta/setting-up"
    answer needs_setup yes
  fi
  answer base "$base"
  answer head "$head"
}

find_start() {
  if [ -n "$start" ]; then
    found=$(commit_of "$start") || fail "there is no commit $start in $repository"
    start=$found
  elif [ -n "$pull" ]; then
    # There is nothing to fall back on: any other start would be other code.
    remote=$(theirs config "branch.$base_name.remote" || echo origin)
    fetch_ref "$pull" "$pin"
    start=$fetched
  else
    start=$base
  fi
}

# Tells whether what is there was made whole, and whether what `setup` made of it holds for the new commit too.
is_reusable() {
  [ -f "$meta/whole" ] && rm "$meta/whole" || return 1
  # A checkout would leave behind a submodule that the commit lacks.
  [ ! -f "$tree/.gitmodules" ] || ! ours -C "$tree" diff-tree -r HEAD "$start" | grep -q '^:160000' || return 1
  [ -f "$meta/set-up" ] || { [ ! -f "$meta/setting-up" ] && return; } || return 1
  read -r key commit <"$meta/set-up"
  [ "$key" = "$setup_key" ] && [ -z "$merges$overlay" ] || return 1
  [ "$commit" != "$start" ] || return 0
  [ -n "$setup_files" ] || return 1
  (set -f && IFS=$newline && ours -C "$tree/$setup_directory" diff --quiet "$commit" "$start" -- $setup_files)
}

move_to_start() {
  note_limits "$tree/.git"
  copy_habits "$tree/.git"
  if [ -n "$branch" ]; then set -- -B "$branch"; else set -- --detach; fi
  ours -C "$tree" -c checkout.workers=0 checkout --quiet "$@" "$start"
}

clone_afresh() {
  # The folder itself stays, since the host may have it loaded.
  (cd "$tree" && delete ./* ./.[!.]* ./..?*)
  (cd "$meta" && delete set-up setting-up foreign changed-by-setup cache)
  mkdir "$tree/.git"
  make_git_directory "$tree/.git"
  move_to_start
  # A copy, so that nothing done here reaches another workspace.
  if [ -d "$cache" ] && copy_folder "$cache" "$meta/cache" 2>/dev/null; then :; else delete "$meta/cache"; fi
  mkdir -p "$meta/cache/cargo"
  [ ! -f "$HOME/.cargo/config.toml" ] || cp "$HOME/.cargo/config.toml" "$meta/cache/cargo"
}

offer_base() {
  offer_branch "$base_name" "$base" 2>/dev/null || true # a branch `shunter` cannot stand beside the Worker's
  ours -C "$tree" update-ref "refs/remotes/origin/$base_name" "$base"
}

merge_parts() {
  for commit in $merges; do
    if ! ours -C "$tree" merge --quiet --no-edit "$commit" >/dev/null 2>&1; then
      ours -C "$tree" merge --abort || true
      answer note "The work in commit $commit conflicts with this branch, and is not merged in."
    fi
  done
}

# Gives the files that `overlay_files` match their contents at the commit `overlay`, and then applies the `edits`.
# Each of those is a path, after the name of the file in `$meta` that has its new contents.
lay_over() (
  cd "$tree"
  give "$overlay"
  set -f
  IFS=$newline
  if [ -n "$overlay_files" ]; then
    ours diff --name-only --no-renames --diff-filter=MDT "$overlay" HEAD -- $overlay_files >"$meta/overlaid"
    [ ! -s "$meta/overlaid" ] || ours --literal-pathspecs checkout --quiet "$overlay" --pathspec-from-file="$meta/overlaid"
  fi
  # Through git, which writes through no link.
  lines "$edits" | while IFS=' ' read -r file path; do
    ours update-index --add --cacheinfo 100644 "$(ours hash-object -w --no-filters "$meta/$file")" "$path"
    ours checkout-index --force -- "$path"
  done
)

# Copies the ignored files that the operator's .worktreeinclude lists.
copy_included_files() {
  [ -f "$repository/.worktreeinclude" ] || return 0
  theirs ls-files --others --ignored --directory --exclude-from=.worktreeinclude |
    { theirs check-ignore --stdin || true; } | while IFS= read -r path; do
    path=${path%/}
    # The commit may have a file of that name, or a link on the way to it.
    folder=$path
    while [ "${folder%/*}" != "$folder" ] && folder=${folder%/*}; do
      if [ -L "$tree/$folder" ] || [ -f "$tree/$folder" ]; then continue 2; fi
    done
    [ -e "$repository/$path" ] && [ -z "$(ours -C "$tree" --literal-pathspecs ls-files -- "$path")" ] || continue
    delete "$tree/$path"
    mkdir -p "$(dirname "$tree/$path")"
    copy_folder "$repository/$path" "$tree/$path"
    printf '%s\n' "$path" | as_patterns | tee -a "$meta/foreign" >>"$tree/.git/info/exclude"
    # So that its secrets can be blanked, whatever the Worker does to its copy.
    find "$tree/$path" -name node_modules -prune -o -name site-packages -prune -o -type f -size -128 -exec awk 1 {} + |
      tr -d '\0' | head -c 200000 >>"$meta/copied"
    answer included "$path"
  done
}

name_uncommitted_files() {
  theirs status --porcelain --no-renames --untracked-files=normal --ignore-submodules=dirty | cut -c4- | answer_each uncommitted
}

(umask 077 && mkdir -p "$meta")
lock "$meta/lock"
# Once it has been handed over, a late copy of this command must not touch it.
if [ ! -f "$meta/leased" ]; then
  main >"$meta/answers"
  touch "$meta/stamp"
  if [ -n "$is_spare" ]; then touch "$meta/whole"; else cp "$meta/answers" "$meta/leased"; fi
fi
cat "$meta/answers"
