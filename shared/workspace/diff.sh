# The arguments after the first are two commits, or one to compare with the files, new ones included.
cd "$1"
shift
show() { git -c core.quotePath=false diff --no-color --no-ext-diff --no-textconv "$@"; }
answer diff ""
{
  show "$@" --
  [ $# = 2 ] || git -c core.quotePath=false ls-files --others --exclude-standard | head -n 200 | while IFS= read -r file; do
    show --no-index -- /dev/null "$file" || true
  done
} | head -c 900000
