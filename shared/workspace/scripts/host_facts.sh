# Says what a sandbox on this host is made of. `folders` and `toolchains` are patterns, and `private` are paths.
answer system "$(uname)"
answer release "$(sed -n 's/^ID\(_LIKE\)\{0,1\}=//p' /etc/os-release 2>/dev/null | tr -d '"' | tr '\n' ' ')"
answer runtime "$({ readlink "/proc/$pid/exe" || ps -o comm= -p "$pid"; } 2>/dev/null | sed 's/ (deleted)$//')"
if bwrap=$(command -v bwrap); then
  answer program "$bwrap"
  ! bwrap --help | grep -q disable-userns || answer disables_userns yes
  # Containers mask parts of /proc, and then the kernel refuses a new one.
  ! bwrap --unshare-user --unshare-pid --ro-bind / / --proc /proc true 2>/dev/null || answer mounts_proc yes
elif [ "$(uname)" = Darwin ] && library=$(npm root --global)/@anthropic-ai/sandbox-runtime && [ -d "$library" ]; then
  answer program "$library"
elif [ "$(uname)" = Darwin ]; then
  answer missing sandbox-runtime
else
  answer missing bubblewrap
fi
for name in bash git; do command -v $name >/dev/null || answer missing $name; done
answer apparmor "$(cat /proc/sys/kernel/apparmor_restrict_unprivileged_userns 2>/dev/null || true)"
if [ -e /.dockerenv ] || [ -e /run/.containerenv ]; then answer container yes; fi

real() { if [ -d "$1" ]; then (cd -P -- "$1" && echo "${PWD%/}/"); elif [ -e "$1" ]; then echo "$(real "${1%/*}/")${1##*/}"; fi; }
from_home() { case $1 in "~/"*) lines "$(real "$HOME")${1#"~/"}" ;; *) lines "$1" ;; esac; }
state=${XDG_STATE_HOME:-$HOME/.local/state}/shunter
data=${XDG_DATA_HOME:-$HOME/.local/share}/opencode
(umask 077 && mkdir -p "$state")
answer home "$(real "$HOME")"
answer state "$(real "$state")"
answer temporary "$(real "${TMPDIR:-/tmp}")"
answer host_data "$data"
{
  lines "$state$newline$data$newline${state%/*}/opencode$newline${XDG_CONFIG_HOME:-$HOME/.config}/opencode"
  lines "$private"
} | while IFS= read -r path; do
  path=$(from_home "$path")
  real "$path" 2>/dev/null || true
  case $path in "$HOME"/.pyenv/*) [ ! -e "$path" ] || lines "$path" ;; esac # which is often a link
done | answer_each private

existing() { for path; do [ ! -e "$path" ] || lines "$path"; done; }
IFS=$newline
for path in /bin /sbin /lib /lib32 /lib64; do [ ! -L "$path" ] || answer link "$path$newline$(readlink "$path")"; done
case $HOME in /tmp/*) ;; *) [ "$(real "$HOME")" = "${HOME%/}/" ] || answer link "${HOME%/}$newline$(real "$HOME")" ;; esac
existing $folders | answer_each folder
(cd "$HOME" && existing $toolchains | answer_each toolchain)
(cd "$HOME" && existing .local/lib/python*/site-packages | answer_each user_site)
set -f
# With each folder of programs comes the rest of its installation, if it is one.
for bin in $(echo "$PATH" | tr : '\n' | grep '^/'); do
  existing "${bin%/}"
  [ "${bin##*/}" != bin ] || existing $(for part in lib lib64 libexec include pyvenv.cfg; do echo "${bin%/*}/$part"; done)
done | awk '!seen[$0]++' | while read -r path; do lines "$path" && real "$path"; done | answer_each folder
for name in $passed_on; do
  value=$(printenv "$name") || continue
  answer variable "$name=$value"
  case $value in /*) [ "$name" = PATH ] || existing "$value" | answer_each folder ;; esac
done
for path in $listed; do
  path=$(from_home "$path")
  [ ! -d "$path" ] || answer alias "$path$newline$(real "$path")"
done
if cd "$state/$installed" 2>/dev/null && [ -f whole ]; then
  answer installed_version "$(cat $installed_files 2>/dev/null | git -C / hash-object --stdin | cut -c-12)"
fi
