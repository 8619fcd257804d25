# Gives the project's files that `wanted` lists, each as its path and then its text.
. ./inherited.sh
scratch=$(mktemp -d)
trap 'delete "$scratch"' EXIT
set -f
IFS=$newline
copy_from_project "" "$scratch" $wanted
for path in $wanted; do
  [ ! -f "$scratch/$path" ] || answer file "$path$newline$(head -c 40000 "$scratch/$path" | tr -d '\0')"
done
