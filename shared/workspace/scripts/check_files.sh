# Names the `check_files` and the `manifests` that `commit` has altered or deleted since `root`.
. ./git.sh
set -f
IFS=$newline
altered() { theirs diff --name-only --no-renames --diff-filter=MDT "$root" "$commit" -- "$@"; }
[ -z "$check_files" ] || altered $check_files | answer_each file
[ -z "$manifests" ] || altered $manifests | while IFS= read -r path; do answer manifest "$path"; done
