"""What `project add` does: proposes a setup and checks, and writes them to shunter.toml."""
