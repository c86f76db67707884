"""Slow, plain SU(3) in NumPy. Links have the shape (t, z, y, x, 4, 3, 3); a path lists steps +-1 ... +-4 (x ... t)."""

from itertools import combinations, permutations

import numpy as np

C1 = {"wilson": 0.0, "symanzik": -1 / 12, "iwasaki": -0.331, "dbw2": -1.4088}


def dagger(m):
    return m.conj().swapaxes(-1, -2)


def trace(m):
    return np.trace(m, axis1=-2, axis2=-1)


def ta(m):
    a = (m - dagger(m)) / 2
    return a - trace(a)[..., None, None] * np.eye(3) / 3


def exp(x):
    values, vectors = np.linalg.eigh(-1j * x)
    return vectors * np.exp(1j * values)[..., None, :] @ dagger(vectors)


def random_algebra(rng, shape):
    return ta(rng.normal(size=(*shape, 3, 3)) + 1j * rng.normal(size=(*shape, 3, 3)))


def random_links(extents, seed=0, roughness=1.0):
    return exp(roughness * random_algebra(np.random.default_rng(seed), (*extents[::-1], 4)))


def at(values, offset):
    """values(x + offset), with the offset given x first."""
    return np.roll(values, [-step for step in offset], axis=(3, 2, 1, 0))


def gauge_transformed(links, seed=1):
    g = exp(random_algebra(np.random.default_rng(seed), links.shape[:4]))
    return np.stack([g @ links[..., mu, :, :] @ dagger(at(g, np.eye(4, dtype=int)[mu])) for mu in range(4)], axis=4)


class Weights:
    """Each link's factor, and the weight of spatial loops on each slice."""

    def __init__(self, extents, open=False, defect=None, c=1.0):
        self.factors, self.sheets = np.ones((*extents[::-1], 4)), np.ones((extents[3], 1, 1, 1))
        if open:
            self.factors[-1, ..., 3], self.sheets[[0, -1]] = 0, 0.5
        if defect:
            self.factors[-1, : defect[2], : defect[1], : defect[0], 3] = c


def loop(links, path, weights=None):
    """The product along a path from every site, and its weight."""
    weights = weights or Weights(links.shape[3::-1])
    product, offset = np.eye(3), np.zeros(4, int)
    weight = weights.sheets if 4 not in np.abs(path) else 1
    for step in path:
        mu = abs(step) - 1
        offset[mu] -= step < 0
        link = at(links[..., mu, :, :], offset)
        product, weight = product @ (link if step > 0 else dagger(link)), weight * at(weights.factors[..., mu], offset)
        offset[mu] += step > 0
    return product, weight


PLAQUETTES = [(a, b, -a, -b) for a, b in combinations((1, 2, 3, 4), 2)]
RECTANGLES = [(a, a, b, -a, -a, -b) for a, b in permutations((1, 2, 3, 4), 2)]


def deficit_and_weight(links, paths, weights=None):
    loops = [loop(links, path, weights) for path in paths]
    return sum(np.sum(w * (1 - trace(u).real / 3)) for u, w in loops), sum(w.sum() for _, w in loops)


def mean_loop(links, paths, weights=None):
    deficit, weight = deficit_and_weight(links, paths, weights)
    return 1 - deficit / weight


def terms(name):
    return [(1 - 8 * C1[name], PLAQUETTES)] + [(C1[name], RECTANGLES)] * (name != "wilson")


def action(links, beta, name="wilson", weights=None):
    return beta * sum(c * deficit_and_weight(links, paths, weights)[0] for c, paths in terms(name))


def force(links, beta, name="wilson", weights=None):
    """From every loop, opened at each of its links."""
    total = np.zeros_like(links)
    for coefficient, paths in terms(name):
        for path in paths + [tuple(-step for step in path[::-1]) for path in paths]:
            for start, step in enumerate(path):
                if step > 0:
                    product, weight = loop(links, path[start:] + path[:start], weights)
                    total[..., step - 1, :, :] += coefficient * weight[..., None, None] * product
    return beta / 6 * ta(total)


def flow_step(links, h, weights=None, kind="wilson"):
    """Lüscher's third-order scheme, as his paper writes it."""

    def generator(u):
        z = -h * force(u, 6.0, "wilson" if kind == "wilson" else "symanzik", weights)
        for mu, step in enumerate(np.eye(4, dtype=int) if kind == "zeuthen" else ()):
            f, v = z[..., mu, :, :], u[..., mu, :, :]
            f += (v @ at(f, step) @ dagger(v) + at(dagger(v) @ f @ v, -step) - 2 * f) / 12
        if weights:
            z[..., :3, :, :] /= weights.sheets[..., None, None, None]
        return z

    z0 = generator(links)
    w1 = exp(z0 / 4) @ links
    z1 = generator(w1)
    w2 = exp(8 / 9 * z1 - 17 / 36 * z0) @ w1
    return exp(3 / 4 * generator(w2) - 8 / 9 * z1 + 17 / 36 * z0) @ w2


def clover_densities(links, improved=False):
    def f(a, b):
        leaves = [(a, b, -a, -b), (b, -a, -b, a), (-a, -b, a, b), (-b, a, b, -a)]
        plain = ta(sum(loop(links, leaf)[0] for leaf in leaves)) / 4
        if not improved:
            return plain
        rectangles = [path for p, q, r, s in leaves for path in [(p, p, q, r, r, s), (p, q, q, r, s, s)]]
        return 5 / 3 * plain - 2 / 3 * ta(sum(loop(links, path)[0] for path in rectangles)) / 16

    energy = -sum(trace(f(a, b) @ f(a, b)).real for a, b in combinations((1, 2, 3, 4), 2))
    charge = -trace(f(1, 2) @ f(3, 4) - f(1, 3) @ f(2, 4) + f(1, 4) @ f(2, 3)).real / (4 * np.pi**2)
    return energy, charge


def polyakov(links):
    return trace(loop(links, (4,) * links.shape[0])[0][0]).mean() / 3


def stout_sub_step(links, rho, k, weights=None):
    """The field after sub-step k, and its log Jacobian by finite differences of each link's move."""
    mu, moves = k // 2, np.indices(links.shape[:4]).sum(axis=0) % 2 == k % 2
    paths = [(mu + 1, side * nu, -mu - 1, -side * nu) for nu in {1, 2, 3, 4} - {mu + 1} for side in (1, -1)]
    omega = sum(w[..., None, None] * u for u, w in (loop(links, path, weights) for path in paths))[moves]

    def factor(turn):
        """What multiplies a link that is first turned."""
        return exp(-rho * ta(turn @ omega)) @ turn

    rows = np.linalg.qr(random_algebra(np.random.default_rng(0), (8,)).reshape(8, 9).view(float).T)[0].T
    basis, h = np.ascontiguousarray(rows).view(complex).reshape(8, 3, 3), 1e-5
    columns = [(factor(exp(h * x)) - factor(exp(-h * x))) @ dagger(factor(np.eye(3))) / (2 * h) for x in basis]
    jacobians = np.einsum("aij,bnij->nab", basis.conj(), np.array(columns)).real
    moved = links.copy()
    moved[moves, mu] = factor(np.eye(3)) @ links[moves, mu]
    return moved, np.linalg.slogdet(jacobians)[1].sum()
