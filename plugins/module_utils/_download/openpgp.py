"""Private: the fingerprints in an OpenPGP key file. Small hosts have no gpg, and Debian 13's apt needs none."""

import base64
import binascii
import hashlib
import re
import textwrap
from typing import Dict, Iterator, Tuple

PUBLIC_KEY = 6
ARMOUR = re.compile(rb"-----BEGIN PGP PUBLIC KEY BLOCK-----(.*?)-----END", re.S)


def _binary(content: bytes) -> bytes:
    blocks = ARMOUR.findall(content)
    lines = (re.findall(rb"^[ \t]*([A-Za-z0-9+/]+=*)[ \t\r]*$", block, re.M) for block in blocks)
    return b"".join(base64.b64decode(b"".join(block)) for block in lines) if blocks else content


def _packets(data: bytes) -> Iterator[Tuple[int, bytes, bytes]]:
    """Each one's tag, its body, and all of it."""
    start = 0
    while start < len(data) and data[start] & 0x80:
        first, second = data[start], data[start + 1]
        if not first & 0x40:
            tag, header = first >> 2 & 15, 1 + (1 << (first & 3))
            length = int.from_bytes(data[start + 1 : start + header], "big")
        elif second < 192:
            tag, header, length = first & 63, 2, second
        elif second < 224:
            tag, header, length = first & 63, 3, (second - 192 << 8) + data[start + 2] + 192
        else:
            tag, header, length = first & 63, 6, int.from_bytes(data[start + 2 : start + 6], "big")
        end = start + header + length
        yield tag, data[start + header : end], data[start:end]
        start = end


def read_keys(content: bytes) -> Dict[str, bytes]:
    """Each primary key with all its packets, by fingerprint. Empty for what is no key file."""
    keys: Dict[str, bytes] = {}
    fingerprint = None
    try:
        for tag, body, packet in _packets(_binary(content)):
            if tag == PUBLIC_KEY:
                fingerprint = hashlib.sha1(b"\x99" + len(body).to_bytes(2, "big") + body).hexdigest().upper()
            if fingerprint:
                keys[fingerprint] = keys.get(fingerprint, b"") + packet
    except (binascii.Error, IndexError, OverflowError):
        return {}
    return keys


def armoured(key: bytes) -> str:
    """rpm reads no other form, and its older versions insist on the checksum line."""
    checksum = 0xB704CE
    for byte in key:
        checksum ^= byte << 16
        for _bit in range(8):
            checksum = checksum << 1 ^ (0x1864CFB if checksum & 0x800000 else 0)
    lines = [
        *textwrap.wrap(base64.b64encode(key).decode(), 64),
        "=" + base64.b64encode(checksum.to_bytes(3, "big")).decode(),
    ]
    return "-----BEGIN PGP PUBLIC KEY BLOCK-----\n\n" + "\n".join(lines) + "\n-----END PGP PUBLIC KEY BLOCK-----\n"
