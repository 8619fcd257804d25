# Deletes the `branches`, each listed as `commit name`, unless one has moved on or is checked out. `pin` keeps `commit`.

. ./git.sh
. ./branches.sh
. ./transfer.sh

commit_of "$pin" >/dev/null || [ -z "$commit" ] || move_ref "$pin" "$commit"
lines "$branches" | while read -r expected name; do
  tip=$(commit_of "refs/heads/$name") || continue
  if [ "$tip" != "$expected" ]; then
    answer kept "$name has other commits"
  elif is_checked_out "$name"; then
    answer kept "$name is checked out"
  else
    delete_ref "refs/heads/$name" "$expected"
  fi
done
