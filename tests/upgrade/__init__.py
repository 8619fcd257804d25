"""Evidence that data and work in flight survive an upgrade from the release that stored format 1.

`make test` opens the fixtures in format-1/. `make upgrade` runs the release itself, and upgrades it in mid-work.
"""
