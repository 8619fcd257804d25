# Runs one of the operator's commands in `directory`, and then ends whatever it left running.
# It gets the host's variables that `kept` names, and those that `added` sets.
. ./processes.sh

# A host that was killed may have left an earlier run going.
end_processes "SHUNTER_TASK=$task"
cd "$directory"
set -f
IFS=$newline
set -- $added
for name in $kept; do
  if value=$(printenv "$name"); then set -- "$@" "$name=$value"; fi
done
set +f
status=0
env -i "$@" "SHUNTER_TASK=$task" sh -c "$command" || status=$?
end_processes "SHUNTER_TASK=$task"
exit $status
