# Gives a patch. `enter` is empty where that is of the operator's own repository.
inside ./inside/diff.sh
