"""Workspaces: the private clones in which Workers, `setup` and checks run. docs/projects.md describes them."""
