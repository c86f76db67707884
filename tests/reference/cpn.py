"""Slow, plain CP^(N-1) in NumPy. z has the shape (t, x, n), and links (t, x, 2) with the directions x, t."""

import numpy as np

COEFFICIENTS = {"symanzik": (4 / 3, -1 / 12), "standard": (1.0, 0.0)}


def random_field(n, extents, seed=0, roughness=10.0):
    rng, shape = np.random.default_rng(seed), extents[::-1]
    z = np.eye(n)[0] + roughness * (rng.normal(size=(*shape, n)) + 1j * rng.normal(size=(*shape, n)))
    return normalised(z), np.exp(1j * roughness * rng.normal(size=(*shape, 2)))


def normalised(z):
    return z / np.linalg.norm(z, axis=-1, keepdims=True)


def at(values, mu, steps):
    return np.roll(values, -steps, axis=1 - mu)


def inner(a, b):
    return (a.conj() * b).sum(axis=-1)


def factors(extents, open=False, defect=None, c=1.0):
    k = np.ones((*extents[::-1], 2))
    if open or defect:
        k[-1, : defect[0] if defect else None, 1] = 0 if open else c
    return k


def energy(z, links, name="symanzik", k=1.0):
    """S / (2 N beta V)"""
    (c1, c2), k, total = COEFFICIENTS[name], k * np.ones(links.shape), 0
    for mu in (0, 1):
        u, w = links[..., mu], k[..., mu]
        a = (u.conj() * inner(at(z, mu, 1), z)).real
        b = (u.conj() * at(u, mu, 1).conj() * inner(at(z, mu, 2), z)).real
        total += np.mean(c1 * w * (1 - a) + c2 * w * at(w, mu, 1) * (1 - b))
    return total


def standard_forces(z, links):
    """F on the sites and G on the links."""
    hops = [links[..., mu, None] * at(z, mu, 1) + at(links[..., mu, None].conj() * z, mu, -1) for mu in (0, 1)]
    return sum(hops), np.stack([inner(at(z, mu, 1), z) for mu in (0, 1)], axis=-1)


def plaquettes(links):
    ux, ut = links[..., 0], links[..., 1]
    return ut * at(ux, 1, 1) * at(ut, 0, 1).conj() * ux.conj()


def charges(z, links):
    a, b, c, d = z, at(z, 1, 1), at(at(z, 1, 1), 0, 1), at(z, 0, 1)
    triangles = np.angle(inner(b, a) * inner(c, b) * inner(a, c)) + np.angle(inner(c, a) * inner(d, c) * inner(a, d))
    sums = {"q": np.angle(plaquettes(links)), "q_z": triangles, "q_plaquette": plaquettes(links).imag}
    return {name: values.sum() / (2 * np.pi) for name, values in sums.items()}


def correlator(z):
    """G(t, x), averaged over sources."""
    shifts = np.ndindex(*z.shape[:2])
    g = [np.mean(np.abs(inner(np.roll(z, shift, axis=(0, 1)), z)) ** 2) for shift in shifts]
    return np.reshape(g, z.shape[:2]) - 1 / z.shape[-1]


def cooling_step(z, links, colours):
    g = standard_forces(z, links)[1]
    links = g / np.abs(g)
    for colour in np.unique(colours):
        z = np.where((colours == colour)[..., None], normalised(standard_forces(z, links)[0]), z)
    return z, links


def flow_velocity(z, links):
    f, g = standard_forces(z, links)
    return f - inner(z, f).real[..., None] * z, 1j * (links.conj() * g).imag * links
