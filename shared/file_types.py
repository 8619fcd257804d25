"""Tells a file's type by its content. Its name is only what its sender says."""

_SAMPLE_BYTES = 8192


def media_type(data: bytes) -> str:
    import filetype  # late, since few messages have a file

    sample = data[:_SAMPLE_BYTES]
    return str(filetype.guess_mime(sample) or ("application/octet-stream" if b"\0" in sample else "text/plain"))


def suffix(data: bytes) -> str:
    import filetype

    return f".{extension}" if (extension := filetype.guess_extension(data[:_SAMPLE_BYTES])) else ""
