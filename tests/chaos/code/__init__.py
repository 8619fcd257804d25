"""The kill test for code, and its judge. docs/reliability.md says what it proves."""
