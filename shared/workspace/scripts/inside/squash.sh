# Merges each of the `changes` in turn, and leaves out those that do not fit. Its last line is the commit that it came to.

. ./git.sh
. ./excluding.sh
. ./inside/clone.sh

# No file is needed but those that say how others are merged, and none may seem edited.
make_clone() {
  cd "$tree"
  delete ./* ./.[!.]* ./..?*
  cp -R "$meta/new.git" .git
  cp -R "$meta/habits/." .git
  printf '[core]\nsparseCheckout = true\nsparseCheckoutCone = false\n' >>.git/config
  echo .gitattributes >.git/info/sparse-checkout
  echo '* -text -filter -ident -working-tree-encoding' >>.git/info/attributes
  enter_clone
  ours checkout --quiet --detach "$tip"
}

has_what_it_needs() {
  for needed in $(echo "$needs" | tr ,- '  '); do
    case $taken_tickets in *"$needed"*) ;; *) return 1 ;; esac
  done
}

squash() {
  ours update-ref HEAD "$(as_if_merged "$at" $excluded $taken)"
  if said=$(ours merge --quiet --no-edit "$commit" 2>&1 </dev/null); then
    if ! ours diff-tree --quiet "$at" HEAD; then at=$(eval "lines \"\$message_$ticket\"" | ours commit-tree -p "$at" "HEAD^{tree}"); fi
    taken="$taken $commit" taken_tickets="$taken_tickets $ticket"
    answer result "$ticket $at"
    ours update-ref HEAD "$at"
  else
    ours ls-files --unmerged | cut -f2 | uniq | answer_each conflict "$ticket"
    answer complaint "$ticket $said"
    ours reset --quiet --hard "$at"
    ours clean --quiet -fdx
  fi
}

make_clone
at=$tip taken= taken_tickets=
while read -r ticket commit needs excluded; do
  if has_what_it_needs; then squash; fi
done <<END
$changes
END
pack_commits "$tip"
echo
echo "$at"
