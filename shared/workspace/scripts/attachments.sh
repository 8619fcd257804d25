# Answers the files in a thread's `name`d folder, having moved a `draft` there to `file`, or `removed` some.
# With a `view`, which is a folder that a sandbox can read, it also puts each of them there.
umask 077
folder=${XDG_STATE_HOME:-$HOME/.local/state}/shunter/attachments/$name
mkdir -p "$folder"
cd -P "$folder"
if [ -n "$removed" ]; then
  for id in $removed; do rm -f "$id" "$id".* "draft-$id".*; done
  cd .. && { rmdir "$name" 2>/dev/null || true; }
  exit 0
fi
if [ -n "$draft" ]; then
  sync "$draft" 2>/dev/null || true # Redis is about to forget it
  mv -f "$draft" "$file"
fi
answer folder "$PWD"
[ -z "$view" ] || mkdir -p "$view"
for each in at_*; do
  [ -f "$each" ] || continue
  if [ -n "$view" ] && [ ! -f "$view/$each" ] && ! ln "$each" "$view/$each" 2>/dev/null; then
    cp "$each" "$view/.$$" && mv -f "$view/.$$" "$view/$each" || fail "cannot copy an attached file to $view"
  fi
  answer file "$each"
done
