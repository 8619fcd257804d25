# Checks out the submodules that `$meta/submodules` lists, each on six lines.
. ./git.sh
cd "$tree"
while read -r commit && read -r copy && read -r parent && read -r path && read -r name && read -r url; do
  if [ ! -d "$path/.git" ]; then
    ours init --quiet --template= "./$path"
    echo "$copy/objects" >"$path/.git/objects/info/alternates"
    mkdir -p "./$path/.git/info"
    grep -v '^/' .git/info/exclude >"$path/.git/info/exclude" || true
    [ ! -f "$copy/shallow" ] || cp "$copy/shallow" "./$path/.git"
  fi
  ours -C "./$path" config remote.origin.url "$url"
  ours -C "./$path" config remote.origin.fetch '+refs/heads/*:refs/remotes/origin/*'
  ours -C "./$parent" config "submodule.$name.url" "$url"
  ours -C "./$path" update-ref refs/remotes/given "$commit"
  ours -C "./$path" checkout --quiet --detach "$commit"
done <"$meta/submodules"
