"""The sandbox around all that runs in a workspace. docs/sandbox.md describes it, and plugins/sandbox runs it."""
