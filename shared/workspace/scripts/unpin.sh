# Deletes the hidden refs that `pins` lists.
. ./git.sh
theirs rev-parse --git-dir >/dev/null 2>&1 || exit 0
lines "$pins" | sed 's/^/delete /' | theirs update-ref --stdin
