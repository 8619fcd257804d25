# The arguments after the first are one commit, to compare with the files, or two.
cd "$1"
shift
answer diff ""
git -c core.quotePath=false diff --no-color --no-ext-diff --no-textconv "$@" -- | head -c 900000
