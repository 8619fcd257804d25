# Names the commit that work would start from, as far as is known without a fetch.
. ./git.sh
. ./base.sh
prefer=known
find_base
answer base "$base"


answer checked_out "$(checked_out)"
