# Names the tip of the branch `target`, and says how each queued change stands to that and to its checkout.
#
# `changes` lists `ticket root commit`. The other lists begin with a change's ticket too: `relatives` go on with
# `ticket root commit`, `snapshots` with a ref that `--with-changes` made, and `touches` with a path.

. ./git.sh
. ./target.sh

about() { lines "$1" | sed -n "s/^$ticket //p"; }

relate() {
  [ -z "$relatives" ] || about "$relatives" | while read -r other its_root its_commit; do
    if shared=$(theirs merge-base "$its_commit" "$root" 2>/dev/null) && ! is_in "$shared" "$its_root"; then
      is_in "$shared" "$tip" || answer builds_on "$ticket $other"
    elif is_in "$its_commit" "$commit"; then
      answer holds "$ticket $other"
    fi
  done
}

# Prints the files that were sent uncommitted, and that the target still has as they were before.
lacking_files() {
  [ -z "$snapshots" ] || about "$snapshots" | while read -r ref; do
    sent=$(commit_of "$ref") && is_in "$sent" "$root" && ! is_in "$sent" "$tip" || continue
    [ "$(theirs log -1 --no-show-signature --format=%s "$sent")" = "$snapshot_subject" ] || continue
    changed_paths "$sent^" "$tip" >"$scratch/committed"
    changed_paths "$sent^" "$sent" | without "$scratch/committed"
  done
}

among() { awk 'FILENAME == ARGV[1] { listed[$0]; next } $0 in listed' "$1" -; }

[ ! -d "$journal" ] || (lock_merges)
tip=$(commit_of "refs/heads/$target") || fail "there is no branch $target in $repository"
answer tip "$tip"
scratch=$(mktemp -d)
trap 'delete "$scratch"' EXIT
enter_checkout
answer checkout "$checkout"
answer busy "$(why_busy)"
if [ -n "$checkout" ]; then
  [ -z "$(find "$index.lock" -mmin +1 2>/dev/null)" ] || answer busy "$index.lock is there; if no git is running, delete it"
  note_edits "$index"
fi

lines "$changes" | while read -r ticket root commit; do
  changed_paths "$root" "$commit" >"$scratch/own" 2>/dev/null || { answer gone "$ticket" && continue; }
  relate
  lacking_files >"$scratch/lacking"
  if [ -s "$scratch/lacking" ]; then
    answer_each lacks "$ticket" <"$scratch/lacking"
    among "$scratch/own" <"$scratch/lacking" | answer_each needs "$ticket"
  fi
  [ -z "$checkout" ] || { changed_paths "$tip" "$commit" | among "$scratch/own" && about "$touches"; } | in_the_way | answer_each in_the_way "$ticket"
done
