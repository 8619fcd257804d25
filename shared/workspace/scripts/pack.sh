# Gives one part of a pack of the commits from `start` to `commit`, and names the commits that the pack builds on.
. ./git.sh
cd "$repository"
if [ "$offset" = 0 ]; then
  rm -f "${file%-*}"-* # what earlier tries left
  printf '%s\n^%s\n' "$commit" "$start" | git pack-objects --quiet --revs --stdout >"$file"
  [ "$(wc -c <"$file")" -le "$limit" ] || { rm "$file"; echo "the branch's changes are over $limit bytes"; exit 1; }
  for needed in "$start" $(git rev-list --boundary "$commit" "^$start" | sed -n 's/^-//p'); do
    answer needs "$needed"
  done
fi
answer part "$(tail -c "+$((offset + 1))" "$file" | head -c "$size" | base64)"
if [ "$(wc -c <"$file")" -gt "$((offset + size))" ]; then answer more yes; else rm "$file"; fi
