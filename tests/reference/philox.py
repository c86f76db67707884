"""Philox4x32-10 in plain integers."""

_LOW = 0xFFFFFFFF


def philox(counter, key):
    (c0, c1, c2, c3), (k0, k1) = counter, key
    for _ in range(10):
        a, b = 0xD2511F53 * c0, 0xCD9E8D57 * c2
        c0, c1, c2, c3 = b >> 32 ^ c1 ^ k0, b & _LOW, a >> 32 ^ c3 ^ k1, a & _LOW
        k0, k1 = k0 + 0x9E3779B9 & _LOW, k1 + 0xBB67AE85 & _LOW
    return c0, c1, c2, c3


def uniforms(key, tag, site, index):
    words = philox((site & _LOW, site >> 32, index, tag), (key & _LOW, key >> 32))
    return [(((words[k] << 32 | words[k + 1]) >> 12) + 0.5) * 2.0**-52 for k in (0, 2)]
