# Starts a sandbox in `folder`, with a secret planted beside it, and has it try ordinary work and the ways out.
trap 'delete "$folder"' EXIT
(umask 077 && mkdir -p "$folder/home" "$folder/tmp" "$folder/work")
echo "planted by Shunter, to try its sandbox" >"$folder/secret"
work='
  git init --quiet . && git -c user.name=Shunter -c user.email=shunter@localhost commit --quiet --allow-empty -m Try &&
  bash -c "echo written >/tmp/file" && cd / && BUN_BE_BUN=1 exec "$@"'
cd /
if BUN_BE_BUN=1 "$runtime" "$plugin/run.ts" "$policy" sh -c "$work" sh "$runtime" "$plugin/probe.ts" "$folder/secret" $ports >"$folder/said" 2>&1; then
  answer works yes
else
  answer said "$(tr '\0' '\n' <"$folder/said" | grep -v -e '^refusals=' -e '^The sandbox refused' | head -c 1000)"
fi
