# Makes `$folder/session`, the directory that OpenCode knows a confined session by. No Worker can write there.
# It gets the project's AGENTS.md, skills and agents. The project's config is only answered, since most of it runs code.
. ./inherited.sh
[ -f "$plugin/whole" ] || { answer lacks_plugin yes && exit 0; }
lines "$guarded" | while IFS= read -r path; do
  [ ! -L "$path" ] || fail "$path is a link, which the sandbox cannot keep read-only; replace it with a copy"
done

umask 077
session=$folder/session new=$folder/new.$$
mkdir -p "$session" "$folder/home" "$folder/tmp" "$folder/output" "$folder/cache"
lock "$folder/lock"
# A late copy of this command must not touch what a session may be using by now.
if [ -f "$folder/opened-$name" ] && [ -d "$session/stage" ]; then cat "$folder/opened-$name" && exit 0; fi
exec 3>&1 >"$folder/answers"
[ ! -f "$folder/policy.json" ] || answer may_be_loaded yes
delete "$folder"/opened-*
(cd "$session" && delete .git .opencode .claude .agents opencode.json opencode.jsonc stage refusals && : >AGENTS.md)
add_instructions() { [ ! -f "$1" ] || { cat "$1" && echo; } >>"$session/AGENTS.md"; }

# In place, a parent folder's instructions hold too, as far up as its repository goes.
if [ -z "$repository" ] && top=$(cd "$directory" && git rev-parse --show-toplevel 2>/dev/null); then
  while [ "${directory#"$top"/}" != "$directory" ]; do
    [ -L "$top/AGENTS.md" ] || add_instructions "$top/AGENTS.md"
    rest=${directory#"$top"/} && top=$top/${rest%%/*}
  done
fi
set -f
lines "$levels" | while IFS= read -r level; do
  mkdir "$new"
  copy_from_project "${level#/}" "$new" AGENTS.md $configs $inherited
  add_instructions "$new/AGENTS.md"
  for path in $configs; do
    [ ! -f "$new/$path" ] || answer config "${level#/}$newline$path$newline$(head -c 200000 "$new/$path" | tr -d '\0')"
  done
  for path in $inherited; do
    [ ! -d "$new/$path" ] || { mkdir -p "$session/$path" && cp -R "$new/$path/." "$session/$path"; }
  done
  delete "$new"
done
[ -s "$session/AGENTS.md" ] || rm "$session/AGENTS.md"

# OpenCode takes the project that it lists a session under from this file.
if [ -n "$project_id" ]; then ours init --quiet --template= "$session" && echo "$project_id" >"$session/.git/opencode"; fi
printf '%s\n' "$config" >"$folder/opencode.json"
printf '%s\n' "$shell" >"$folder/bash.$$"
chmod 700 "$folder/bash.$$"
mv "$folder/bash.$$" "$folder/bash"
answer base "$base"
mkdir "$session/stage"
mv "$folder/answers" "$folder/opened-$name"
cat "$folder/opened-$name" >&3
