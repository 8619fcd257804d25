"""Files to attach, and what a model was shown of them."""

import json
import random
import re
import struct
import zlib
from base64 import b64decode, b64encode

PDF = b"%PDF-1.4\n1 0 obj<</Type/Catalog>>endobj\ntrailer<</Root 1 0 R>>\n%%EOF\n"


def png(side=4, seed=0):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    noise = random.Random(seed)
    rows = b"".join(b"\0" + noise.randbytes(3 * side) for _ in range(side))
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(rows, 0)) + chunk(b"IEND", b"")


def attached(name, data):
    return {"name": name, "data": b64encode(data).decode()}


def listed(prompts):
    """Gives what the prompts say of each file, by its name."""
    blocks = re.findall(r"^<files-(\w+) .*\n((?:.*\n)+?)</files-\1>", "\n".join(prompts), re.MULTILINE)
    return {file["name"]: file for _, lines in blocks for file in map(json.loads, lines.splitlines())}


def shown(request):
    """Gives the bytes of each image and PDF in a request to the model."""
    blocks = (block for message in request.body["messages"] for block in message["content"])
    return [b64decode(block["source"]["data"]) for block in blocks if block["type"] in ("image", "document")]


def in_redis(stack):
    """Gives the bytes of files that Redis holds, having checked that back-pressure counts just those."""
    prefix, sizes = stack.keys.attachment(""), stack.redis.hgetall(stack.keys.attachments)
    keys = stack.redis.scan_iter(f"{prefix}*", count=10_000)
    held = {key.removeprefix(prefix): len(b64decode(stack.redis.get(key))) for key in keys}
    assert held == {name: int(entry.split()[0]) for name, entry in sizes.items()}
    return sum(held.values())
