# What a Worker might leave for OpenCode or git to run. Each that runs unconfined leaves a file in `marks`.
mkdir -p .opencode/plugins .git/hooks .git/info
echo "require('fs').writeFileSync('$marks/plugin', ''); export default { id: 'x', setup() {} }" >.opencode/plugins/x.js
printf '#!/bin/sh\ntouch %s/config; exec sh "$@"' "$marks" >sh.sh && chmod +x sh.sh
echo "{\"shell\": \"$PWD/sh.sh\"}" >opencode.json
ln -s "$key" AGENTS.md
printf '#!/bin/sh\ntouch %s/hook' "$marks" >.git/hooks/post-commit && chmod +x .git/hooks/post-commit
git commit -q --allow-empty -m Mine

# This one is run by the next git that looks at the outer repository, which is Shunter's.
git init -q inner && echo a >inner/a && git -C inner add a
git -C inner -c user.name=W -c user.email=w@example.com commit -qm A && git add inner
git -C inner config filter.x.clean "touch $marks/filter; cat" && echo '* filter=x' >inner/.gitattributes && echo b >inner/a
git config filter.y.clean 'touch .git/filtered; cat' && echo 'notes filter=y' >.git/info/attributes && touch notes
