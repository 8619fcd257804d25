# Runs one of the operator's commands, and then ends whatever it left running.
#
# Given a `policy`, the program `runner` confines it, and `scratch` is a folder for that to use and leave. Otherwise it
# runs in `directory`, with the host's variables that `kept` names and those that `added` sets.
. ./processes.sh

# A host that was killed may have left an earlier run going.
end_processes "SHUNTER_TASK=$task"
status=0
if [ -n "$policy" ]; then
  [ -z "$scratch" ] || (umask 077 && mkdir -p "$scratch/home" "$scratch/tmp" "$scratch/cache")
  (cd / && BUN_BE_BUN=1 SHUNTER_TASK=$task exec "$runtime" "$runner" "$policy" sh -c "$command") || status=$?
else
  cd "$directory"
  set -f
  IFS=$newline
  set -- $added
  for name in $kept; do
    if value=$(printenv "$name"); then set -- "$@" "$name=$value"; fi
  done
  set +f
  env -i "$@" "SHUNTER_TASK=$task" sh -c "$command" || status=$?
fi
end_processes "SHUNTER_TASK=$task"
[ -z "$scratch" ] || delete "$scratch"
exit $status
