# Ends the processes that `tasks` matches, and commits the Worker's work.
. ./git.sh
. ./processes.sh
. ./clone.sh
[ -z "$tasks" ] || end_processes "$tasks" stopped
lock_clone
inside ./inside/commit.sh
