"""Idle upkeep: keeps a prompt cache alive, compacts, or lets the cache lapse. docs/idle.md has the method."""
