# Reads the project's instructions for agents: from the commit `base`, or else from `directory` through its sandbox.
. ./git.sh
. ./base.sh
prefer=known
[ -z "$repository" ] || [ -n "$base" ] || find_base

# Copies those of the paths that exist under $1 into the folder $2. A link is followed only within the project.
copy_from_project() {
  under=$1 to=$2 && shift 2
  if [ -z "$repository" ]; then
    confined sh -c 'cd "$0" && exec tar -chf - -- "$@"' "$directory" "$@" 2>/dev/null | tar -xf - -C "$to" 2>/dev/null || true
  else
    for path; do printf '%s:%s\n' "$base" "$under$path"; done |
      theirs cat-file --batch-check='%(objecttype) %(objectname)' --follow-symlinks | for path; do
      IFS=' ' read -r kind object
      case $kind in
        blob) mkdir -p "$(dirname "$to/$path")" && theirs cat-file blob "$object" >"$to/$path" ;;
        tree) mkdir -p "$to/$path" && theirs archive "$object" | tar -xf - -C "$to/$path" && find "$to/$path" -type l -exec rm {} + ;;
        symlink | dangling | loop | notdir) read -r _ ;;
      esac
    done
  fi
}
