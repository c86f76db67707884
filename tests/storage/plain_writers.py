"""Other codes' formats, written site by site as their specifications read."""

import struct
import zlib

import numpy as np

from tests.reference import su3 as ref
from tests.support.fields import EXTENTS

LINKS = ref.random_links(EXTENTS)
PLAQUETTE = ref.mean_loop(LINKS, ref.PLAQUETTES)


def write_nersc(path, links=LINKS, rows=3, dtype=">c16", plaquette=PLAQUETTE, **changes):
    data = links[..., :rows, :].astype(dtype)
    header = {
        "DATATYPE": "4D_SU3_GAUGE" + "_3x3" * (rows == 3),
        **{f"DIMENSION_{axis + 1}": extent for axis, extent in enumerate(EXTENTS)},
        "CHECKSUM": f"{np.frombuffer(data.tobytes(), dtype[0] + 'u4').sum(dtype=np.uint32):x}",
        "PLAQUETTE": f"{plaquette:.10f}",
        "FLOATING_POINT": f"IEEE{4 * data.itemsize}{'BIG' if dtype[0] == '>' else 'LITTLE'}",
    }
    lines = [
        "BEGIN_HEADER",
        *(f"{key} = {value}" for key, value in (header | changes).items() if value),
        "END_HEADER\n",
    ]
    path.write_bytes("\n".join(lines).encode() + data.tobytes())


def write_openqcd(path, links=LINKS, plaquette=PLAQUETTE):
    with path.open("wb") as file:
        file.write(np.roll(EXTENTS, 1).astype("<i4").tobytes() + np.array(3 * plaquette, "<f8").tobytes())
        for t, x, y, z in np.ndindex(*np.roll(EXTENTS, 1)):
            for mu in (3, 0, 1, 2) * ((t + x + y + z) % 2):
                behind = tuple(np.array([t, z, y, x]) - np.eye(4, dtype=int)[3 - mu])
                file.write(links[t, z, y, x, mu].astype("<c16").tobytes() + links[behind][mu].astype("<c16").tobytes())


def rotated_xors(words):
    sums = [0, 0]
    for n, word in enumerate(words):
        for k, shift in enumerate((n % 29, n % 31)):
            sums[k] ^= (word << shift | word >> 32 - shift) & 0xFFFFFFFF
    return sums


def write_milc(path, links=LINKS, order=">", extents=EXTENTS, site_order=0):
    sums = rotated_xors(links.astype("c8").view("u4").ravel().tolist())
    header = struct.pack(order + "5i64si2I", 20103, *extents, b"today", site_order, *sums)
    path.write_bytes(header + links.astype(order + "c8").tobytes())


def write_lime(path, *records):
    with path.open("wb") as file:
        for kind, content in records:
            data = content.encode() if isinstance(content, str) else content
            file.write(struct.pack(">IHHQ128s", 0x456789AB, 1, 0, len(data), kind.encode()))
            file.write(data + bytes(-len(data) % 8))


def scidac_records(links=LINKS, dtype=">c16", kind="scidac-binary-data"):
    sites = [site.tobytes() for site in links.astype(dtype).reshape(np.prod(EXTENTS), -1)]
    suma, sumb = rotated_xors(map(zlib.crc32, sites))
    return [(kind, b"".join(sites)), ("scidac-checksum", f"<c><suma>{suma:x}</suma><sumb>{sumb:x}</sumb></c>\0")]


def write_ildg(path, links=LINKS, dtype=">c16", extents=EXTENTS, more=""):
    xml = "".join(f"<l{axis}> {extent} </l{axis}>\n" for axis, extent in zip("xyzt", extents, strict=True))
    write_lime(path, ("ildg-format", xml + more), *scidac_records(links, dtype, "ildg-binary-data"))
