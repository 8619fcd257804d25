# Removes the `folder` of a sandbox in place, which holds no work.
delete "$folder"
