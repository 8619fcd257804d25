. ./git.sh
. ./inside/clone.sh
enter_clone
[ ! -f "$meta/habits/shallow" ] || cp "$meta/habits/shallow" .git
offer_parts
mkdir -p "$subdirectory"
