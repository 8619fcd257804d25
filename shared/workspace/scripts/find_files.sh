# Names the base, and its files under `subdirectory` that match: all for `wanted`, and the first for each of `sampled`.
. ./git.sh
. ./base.sh
prefer=local
find_base
answer base "$base"
theirs cat-file -e "$base:$subdirectory" 2>/dev/null || fail "the base, $base_name, has no folder $subdirectory"

matching() { theirs ls-tree -r --name-only --full-tree "$base:$subdirectory" | grep -Ex -e "$1"; }
matching "$wanted" | answer_each file
lines "$sampled" | while IFS= read -r pattern; do matching "$pattern" | sed q | answer_each file; done
