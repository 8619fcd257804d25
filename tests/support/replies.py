"""What a thread is told."""

import re


def without_place(text):
    """Drops the note with which a Worker's first reply says that it worked in place."""
    return re.sub(r"\n\nWorked in place in .*; nothing is committed\.", "", text)
