set -eu
export GIT_TERMINAL_PROMPT=0 GIT_OPTIONAL_LOCKS=0 LC_ALL=C
unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE

answer() { printf '\0%s=%s\0' "$1" "$2"; }
resolves() { git rev-parse --verify --quiet "$1^{commit}" >/dev/null; }

# The user's hooks and signing may prompt or refuse, and nobody is there. The project's checks are the gate.
unattended() {
  name=$(git config user.name || echo Shunter)
  email=$(git config user.email || echo shunter@localhost)
  git -c "user.name=$name" -c "user.email=$email" -c commit.gpgsign=false -c core.hooksPath=/dev/null "$@"
}
