"""Actions, forces and loops against NumPy and against their own identities."""

import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st

from hpcmc.lattice import Lattice, Seam
from hpcmc.models.su3 import SU3
from tests.reference import su3 as ref
from tests.support.fields import EXTENTS, PROBES, algebra_matrices, components, set_components, su3_force

SEAMS = {"periodic": Seam(), "open": Seam(open=True), "defect": Seam(defect=(3, 2, 5))}


@pytest.mark.parametrize("seam", SEAMS.values(), ids=SEAMS)
@pytest.mark.parametrize("action", ref.C1)
def test_action_and_force_of_two_chains_with_couplings_of_their_own(device, action, seam):
    model = SU3(EXTENTS, 6.0, device, action, seam, chains=2)
    couplings = model.couplings.but(beta=[5.5, 2.0], defect=[0.3, 0.0] if seam.defect else None)
    links = np.stack([ref.random_links(EXTENTS, seed) for seed in (1, 2)])
    field = model.from_arrays(links=links)
    actions, forces = model.action(field, couplings), su3_force(model, field, couplings)
    for chain in (0, 1):
        arguments = couplings.beta[chain], action, ref.Weights(EXTENTS, seam.open, seam.defect, couplings.defect[chain])
        assert actions[chain] == pytest.approx(ref.action(links[chain], *arguments), rel=1e-13)
        np.testing.assert_allclose(forces[chain], ref.force(links[chain], *arguments), rtol=0, atol=1e-12)

    x = ref.random_algebra(np.random.default_rng(3), links.shape[:-2])
    s = {k: model.action(model.from_arrays(links=ref.exp(1e-3 * k * x) @ links), couplings) for k in (-2, -1, 1, 2)}
    slope = (8 * (s[1] - s[-1]) - (s[2] - s[-2])) / 12e-3
    np.testing.assert_allclose(slope, -2 * ref.trace(x @ forces).real.reshape(2, -1).sum(axis=1), rtol=1e-7)
    assert (model.action(model.cold(), couplings) == 0).all()


@given(
    st.lists(st.sampled_from([4, 6, 8]), min_size=4, max_size=4), st.booleans(), st.integers(1, 3), st.integers(0, 99)
)
def test_loops_on_any_shape_are_right_and_gauge_invariant(device, extents, is_open, chains, seed):
    model, links = SU3(extents, 6.0, device, seam=Seam(is_open), chains=chains), ref.random_links(extents, seed)
    field = model.from_arrays(links=np.stack([ref.gauge_transformed(links, chain) for chain in range(chains)]))
    weights, observed = ref.Weights(extents, is_open), model.observe(field)
    np.testing.assert_allclose(observed["plaquette"], ref.mean_loop(links, ref.PLAQUETTES, weights), atol=1e-13)
    np.testing.assert_allclose(model.rectangle(field), ref.mean_loop(links, ref.RECTANGLES, weights), atol=1e-13)
    if not is_open:
        np.testing.assert_allclose(observed["polyakov"], ref.polyakov(links), atol=1e-13)


def test_exp_for_norms_up_to_ten_and_degenerate_eigenvalues(device):
    lattice, rng = Lattice(EXTENTS, device), np.random.default_rng(0)
    x = ref.random_algebra(rng, (lattice.volume,))
    frames = ref.exp(ref.random_algebra(rng, (600,)))
    for start, spectrum in enumerate([(1, 1, -2), (1, -1, 0), (-1, -1 - 1e-9, 2 + 1e-9)]):
        x[start:600:3] = (frames * 1j * np.array(spectrum) @ ref.dagger(frames))[start::3]
    norms = np.concatenate([[0, 1e-300, 1e-8, 10], rng.uniform(0, 10, len(x) - 4)])
    x *= (norms / np.linalg.norm(x, 2, axis=(1, 2)))[:, None, None]
    upper = x[:, [0, 0, 1], [1, 2, 2]]
    reals = np.column_stack(
        [np.ascontiguousarray(upper).view(float), x[:, 0, 0].imag, x[:, 1, 1].imag, np.zeros((len(x), 4))]
    )
    field = lattice.field(12)
    set_components(lattice, field, reals.reshape(*EXTENTS[::-1], 12))
    lattice.launch(lattice.kernels(PROBES).exponential, field)
    rows = np.ascontiguousarray(components(lattice, field)).view(complex).reshape(-1, 2, 3)
    np.testing.assert_allclose(rows, scipy.linalg.expm(algebra_matrices(reals))[:, :2], rtol=0, atol=2e-14)
