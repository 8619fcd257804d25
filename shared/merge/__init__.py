"""The merge queue: it puts changes onto a branch's tip, checks the result and moves the branch. See docs/merging.md."""
