# Ends the processes whose environment has an entry that the extended regular expression $1 matches.
# A process keeps its environment through nohup, setsid and the death of its parent. Their commands are answered as $2, if given.
end_processes() {
  for round in 1 2 3 4 5 6 7 8 9 10; do
    if [ -e /proc/self/environ ]; then
      found=$(grep -lzE "^($1)\$" /proc/[0-9]*/environ 2>/dev/null | cut -d/ -f3)
    else
      found=$(ps -axEww -o pid=,command= | grep -E " ($1)( |\$)" | grep -v end_processes | awk '{print $1}')
    fi
    [ -n "$found" ] || return 0
    # Only what was started first, and not its children.
    [ "$round" != 1 ] || [ -z "${2-}" ] || ps -ww -o pid=,ppid=,args= -p "$(echo $found | tr ' ' ,)" 2>/dev/null |
      grep -v '/plugin-[0-9a-f]*/inside\.ts' | awk '{ parent[$1] = $2; pid = $1; sub(/^ *[0-9]+ +[0-9]+ /, ""); command[pid] = $0 }
        END { for (pid in parent) if (!(parent[pid] in parent)) print command[pid] }' | answer_each "$2"
    kill -KILL $found 2>/dev/null || true
  done
}
