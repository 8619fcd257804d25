# Names the files that `check_files` match and that `commit` has altered or deleted since `root`.
# For each of the `manifests` that it has altered, it gives both versions.
. ./git.sh
set -f
IFS=$newline
altered() { theirs diff --name-only --no-renames "$@"; }
[ -z "$check_files" ] || altered --diff-filter=MDT "$root" "$commit" -- $check_files | answer_each file
[ -z "$manifests" ] || altered --diff-filter=M "$root" "$commit" -- $manifests | head -n 10 | while read -r path; do
  answer manifest "$path"
  answer before "$(theirs cat-file blob "$root:$path" | head -c 40000 | tr -d '\0')"
  answer after "$(theirs cat-file blob "$commit:$path" | head -c 40000 | tr -d '\0')"
done
