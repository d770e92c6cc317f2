"""Takes snapshot files apart and puts them together."""

import gzip
import zlib


def text_in(file):
    return gzip.decompress(file.read_bytes()).decode(errors="replace")


def parts_of(file):
    """The head without its first two lines, and the body."""
    head = zlib.decompressobj(31)
    return head.decompress(file.read_bytes()).split(b"\n", 2)[2], gzip.decompress(head.unused_data)


def write_parts(file, head, body, version=1):
    packed = gzip.compress(body, 1)
    file.write_bytes(gzip.compress(b"cuwhy-snapshot\t%d\nbody\t%d\n" % (version, len(packed)) + head) + packed)
    return file
