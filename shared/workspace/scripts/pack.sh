# Gives one part of a pack of what `commit` adds to the commits `known`, and names the commits that the pack builds on.

. ./git.sh

# Prints the paths of the Git LFS pointers among the objects that $1 lists.
lfs_pointers() {
  theirs rev-list --objects --stdin <"$1" | theirs cat-file --batch-check='%(objecttype) %(objectsize) %(objectname) %(rest)' |
    awk '$1 == "blob" && $2 > 100 && $2 < 1024' | cut -d' ' -f3- | theirs cat-file --batch='@%(objectname) %(rest)' |
    tr -d '\0' | awk 'is_first && /^version https:\/\/git-lfs\.github\.com\/spec\// { print path }
      { is_first = /^@[0-9a-f]+ /; path = $0; sub(/^[^ ]* /, "", path) }'
}

if [ "$offset" = 0 ]; then
  rm -f "${file%-*}"-* # what earlier tries left
  needed=$(theirs rev-list --ignore-missing --boundary "$commit" --not $known | sed -n 's/^-//p')
  : "${needed:=$commit}" # it has nothing of its own
  lines "$needed" | answer_each needs
  { echo "$commit" && lines "$needed" | sed 's/^/^/'; } >"$file.revisions"
  lfs_pointers "$file.revisions" | answer_each lfs
  # With bitmaps, git leaves out what any older commit has, and the receiver has only these.
  theirs pack-objects --quiet --revs --no-use-bitmap-index --stdout <"$file.revisions" >"$file"
  rm "$file.revisions"
  [ "$(wc -c <"$file")" -le "$limit" ] || { rm "$file" && fail "the branch's changes are over $limit bytes"; }
fi
answer part "$(tail -c "+$((offset + 1))" "$file" | head -c "$size" | base64)"
if [ "$(wc -c <"$file")" -gt "$((offset + size))" ]; then answer more yes; else rm "$file"; fi
