# Ends the processes that `tasks` matches.
. ./processes.sh
end_processes "$tasks"
