# Begins every script. Each argument is `name=value`, and a list is one value with an item on each line.
set -eu
for argument; do eval "${argument%%=*}=\${argument#*=}"; done
exec </dev/null
newline='
'

answer() { printf '\0%s=%s\0' "$1" "$2"; }
answer_each() { awk 'NR <= 200' | while IFS= read -r line; do answer "$1" "$line"; done; }
fail() { answer error "$1" >&2; exit 1; }
lines() { [ -z "$1" ] || printf '%s\n' "$1"; }
