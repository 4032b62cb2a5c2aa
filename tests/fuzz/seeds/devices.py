"""Seeds of batch buffers and kernel repositories."""

import re
import struct

from seeds.models import STORED

DATA = 2 << 40
MAGIC = b"BTCH"
CONTROL_CODE_AT = 512
LONGEST_CONTROL_CODE = 6000


def command(kind, layout, *fields):
    body = struct.pack("<" + layout, *fields)
    return struct.pack("<HH", kind, 4 + len(body)) + body


def batch(*commands):
    body = b"".join(commands)
    return MAGIC + struct.pack("<I", 8 + len(body)) + body


def batches(ingot, scratch):
    trace = command(0x104, "IQQ", 0, DATA + 4096, 512)
    fence = command(0x102, "IQQ", 0, DATA, 1)
    steps = b"".join(
        [
            command(0x302, "IQIIIIqIIq", 64, DATA + 256, 4, 2, 2, 16, -32, 3, 4, 8),
            command(0x301, "IIiiI", 128, 8, 1, 1, 0),
            command(0x306, "HHHHIQQ", 0, 0, 2, 1, 256, 64, 7),
            command(0x303, "IQII", 64, DATA, 16, 0),
        ]
    )
    task = command(0x200, "III", len(steps), 256, 1) + steps
    yield batch(trace, task, command(0x103, "I", 0), task, command(0x100, "IQQ", 0, DATA, 0), fence)

    # The compiler's own control code, with all of its addresses in the data.
    start = command(0x105, "III8Q", 1, CONTROL_CODE_AT, 0, *[DATA] * 8)
    blob = (STORED / "version1.tileblob").read_bytes()
    for found in re.finditer(MAGIC, blob):
        (size,) = struct.unpack_from("<I", blob, found.end())
        if size < LONGEST_CONTROL_CODE:
            code = blob[found.start() : found.start() + size]
            yield batch(trace, start, fence).ljust(CONTROL_CODE_AT, b"\0") + code


def repositories(ingot, scratch):
    def word(value):
        return struct.pack("<Q", value)

    def string(data):
        return word(len(data)) + data + b"\0"

    identity = b"".join(map(string, [b"device", b"platform", b"driver", b"options"]))
    tilings = struct.pack("<5I", 8, 8, 4, 2, 4) * 3
    kernels = word(1) + string(b"one") + word(2) + string(b"two") + word(0) + string(b"")
    shelf = word(0) + string(b"INGOTGPU") + word(1) + identity + word(0) + string(tilings) + kernels
    yield shelf
    yield word(1) + string(b"ingot") + string(shelf)
    yield (STORED / "version1.gpukernelcache").read_bytes()
