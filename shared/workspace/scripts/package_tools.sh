# Asks the host's package tools for their settings. None is let reach the network, and one that is set offline is not asked.
scratch=$(mktemp -d)
trap 'delete "$scratch"' EXIT
cd "$scratch"
export COREPACK_ENABLE_NETWORK=0 npm_config_update_notifier=false GOTOOLCHAIN=local COLUMNS=500 NO_COLOR=1
ask() { name=$1 && shift && { "$@" >"$name.said" 2>&1 || true; } & }
has() { command -v "$1" >/dev/null; }

# Cargo names its default registry only when it cannot reach it.
cargo_default() {
  printf '[package]\nname = "a"\nversion = "0.0.0"\n[lib]\npath = "a.rs"\n[dependencies]\nx = "1"\n' >Cargo.toml
  CARGO_HOME=$scratch/cargo CARGO_NET_RETRY=0 CARGO_HTTP_PROXY=none:// cargo fetch
}
if [ -z "${PIP_NO_INDEX-}" ] && has python3; then
  ask pip python3 -m pip config list
  ask pip_files python3 -m pip config debug
  ask pip_help python3 -m pip download --help
fi
[ -n "${UV_OFFLINE-}" ] || ! has uv || ask uv uv pip compile --offline --no-header --emit-index-url -
if [ -z "${npm_config_offline-}" ]; then
  ! has npm || ask npm npm config list --json
  ! has yarn || ask yarn yarn config get registry
fi
if [ -z "${CARGO_NET_OFFLINE-}" ] && has cargo; then
  ask cargo cat "${CARGO_HOME:-$HOME/.cargo}/config.toml"
  ask cargo_default cargo_default
fi
[ "${GOPROXY-}" = off ] || ! has go || ask go go env -json
ask mise cat "${XDG_CONFIG_HOME:-$HOME/.config}/mise/config.toml"
wait
for file in *.said; do answer "${file%.said}" "$(head -c 100000 "$file" | tr -d '\0')"; done
