# Names the commit that a Worker goes on from once its work is merged or discarded: the branch `follows`, or the base.

. ./git.sh
. ./base.sh

find_base
answer base "$base"
if [ -n "$follows" ] && [ "$follows" != "$base_name" ] && start=$(commit_of "refs/heads/$follows"); then
  base=$start base_name=$follows
fi
answer start "$base"
answer target "$base_name"
