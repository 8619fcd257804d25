# Begins every script. Each argument is `name=value`, and a list is one value with an item on each line.
set -eu
variables=
for argument; do
  eval "${argument%%=*}=\${argument#*=}"
  variables="$variables ${argument%%=*}"
done
exec </dev/null
newline='
'

answer() { printf '\0%s=%s\0' "$1" "$2"; }
answer_each() { awk 'NR <= 200' | while IFS= read -r line; do answer "$1" "${2:+$2 }$line"; done; } # $2 is what they are about
fail() { answer error "$1" >&2; exit 1; }
lines() { [ -z "$1" ] || printf '%s\n' "$1"; }
# Also what is read-only, as Go's module cache is.
delete() { rm -rf -- "$@" 2>/dev/null || { chmod -R u+rwx -- "$@" 2>/dev/null; rm -rf -- "$@"; }; }

# Runs a command in the sandbox, which `enter` leads into. All that opens a Worker's files goes through here.
confined() { eval "$enter \"\$@\""; }
# Runs the script $1 there, with the variables that this one was given and those that the other arguments name.
inside() {
  inner=$1 && shift && passed="$variables $*" && set --
  for each in $passed; do [ "$each" = enter ] || eval "set -- \"\$@\" \"$each=\${$each}\""; done
  confined sh -c "$inner" sh "$@"
}
