# Ends the processes whose environment has an entry that the extended regular expression $1 matches.
# A process keeps its environment through nohup, setsid and the death of its parent.
end_processes() {
  for _ in 1 2 3 4 5 6 7 8 9 10; do
    if [ -e /proc/self/environ ]; then
      found=$(grep -lzE "^($1)\$" /proc/[0-9]*/environ 2>/dev/null | cut -d/ -f3)
    else
      found=$(ps -axEww -o pid=,command= | grep -E " ($1)( |\$)" | grep -v end_processes | awk '{print $1}')
    fi
    [ -n "$found" ] || return 0
    kill -KILL $found 2>/dev/null || true
  done
}
