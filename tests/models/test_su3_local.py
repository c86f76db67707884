"""The heat bath and over-relaxation."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

from hpcmc.lattice import Key, Lattice, Seam
from hpcmc.models.su3 import SU3
from hpcmc.models.su3.actions import link_colouring
from hpcmc.updates import HMC, HeatBath
from tests.reference import su3 as ref
from tests.support.fields import EXTENTS, PROBES, components, links_of, set_components, su3_force
from tests.support.statistics import assert_matches


@pytest.mark.parametrize("alpha", [0, 1e-9, 0.3, 0.749, 0.751, 2, 16, 1000])
def test_the_su2_draw_has_its_exact_density(device, alpha):
    lattice = Lattice((16, 16, 16, 32), device)
    field = lattice.field(12)
    set_components(lattice, field, alpha)
    lattice.launch(lattice.kernels(PROBES).su2, field, lattice.key(Key.seeded(5).at(str(alpha))))
    g = components(lattice, field).reshape(-1, 12)[:, 1:5]
    theta = np.linspace(0, np.pi, 20001)
    cumulative = integrate.cumulative_trapezoid(np.sin(theta) ** 2 * np.exp(alpha * (np.cos(theta) - 1)), initial=0)
    assert stats.kstest(np.interp(np.arccos(g[:, 0]), theta, cumulative / cumulative[-1]), "uniform").pvalue > 0.001
    np.testing.assert_allclose(np.linalg.norm(g, axis=1), 1, rtol=0, atol=1e-15)
    assert len(np.unique(g[:, 0].astype(np.float32))) < len(np.unique(g[:, 0])) == len(g)
    projection = g[:, 1:] @ np.array([2, -1, 2]) / 3 / np.linalg.norm(g[:, 1:], axis=1)
    assert stats.kstest(projection, "uniform", (-1, 2)).pvalue > 0.001


@pytest.mark.parametrize("beta", [0, 0.2, 1, 6, 1000])
def test_a_link_among_unit_links_has_its_exact_distribution(device, beta):
    """Its weight is exp(2 beta Re tr U), which Weyl's formula integrates over the eigenvalues."""
    model = SU3((12, 12, 12, 12), beta, device)
    field, (mu, sweep), kernel = (
        model.cold(),
        model.colour_sweeps[0],
        model.path_kernels("local", REVERSE=False).heatbath,
    )
    even, traces = np.indices((12,) * 4).sum(axis=0) % 2 == 0, []
    for hit in range(80):
        sweep(kernel, field, field, model.couplings.argument, mu, 1.0, 0.0, model.lattice.key(Key.seeded(2).at(hit)))
        if hit % 20 == 19:
            traces.append(ref.trace(links_of(model, field)[0][even, mu]).real)
    a, b = np.meshgrid(*[np.linspace(-np.pi, np.pi, 600, endpoint=False)] * 2)
    trace = np.cos(a) + np.cos(b) + np.cos(a + b)
    weight = (np.sin((a - b) / 2) * np.sin(a + b / 2) * np.sin(b + a / 2)) ** 2 * np.exp(2 * beta * (trace - 3))
    for power in (1, 2):
        sample = (3 - np.concatenate(traces)) ** power
        assert_matches((sample.mean(), stats.sem(sample)), (np.average((3 - trace) ** power, weights=weight), 0))


@pytest.mark.parametrize("seam", [Seam(), Seam(open=True), Seam(defect=(3, 2, 5))], ids=["periodic", "open", "defect"])
@pytest.mark.parametrize(("action", "extents"), [*((name, EXTENTS) for name in ref.C1), ("iwasaki", (4, 8, 12, 4))])
def test_overrelaxation_keeps_the_action_and_moves_the_field(device, action, extents, seam):
    model = SU3(extents, 3.0, device, action, seam)
    couplings, field = model.couplings.but(defect=0.4 if seam.defect else None), model.hot(Key.seeded(1))
    action_before, before = model.action(field, couplings), links_of(model, field)
    model.overrelax(field, couplings)
    assert model.action(field, couplings) == pytest.approx(action_before, rel=1e-14)
    moved = np.abs(links_of(model, field) - before).max(axis=(-2, -1))[0] > 1e-3
    assert moved[:-1].all() and moved[..., :3].all() and moved.all() != seam.open


@pytest.mark.parametrize("action", ["wilson", "iwasaki"])
@pytest.mark.parametrize("site", [(0, 0, 0, 0), (9, 7, 5, 3), (4, 3, 2, 1)])
def test_moving_a_link_changes_no_staple_of_its_colour(device, action, site):
    model, links = SU3(EXTENTS, 6.0, device, action), ref.random_links(EXTENTS)
    before = su3_force(model, model.from_arrays(links=links[None]))[0]
    for mu, colouring in enumerate(model.colourings):
        perturbed = links.copy()
        perturbed[site][mu] = np.eye(3)
        changed = (su3_force(model, model.from_arrays(links=perturbed[None]))[0] != before).any(axis=(-2, -1))[..., mu]
        colours = colouring.of(np.indices(EXTENTS[::-1])[::-1])
        assert changed.sum() > 6 and (changed & (colours == colours[site])).sum() == 1


@given(st.lists(st.integers(2, 9).map(lambda half: 2 * half), min_size=4, max_size=4), st.integers(0, 3))
def test_links_of_one_rectangle_differ_in_colour_on_any_extents(extents, mu):
    colours, unit = link_colouring(extents, mu, True).of(np.indices(extents[::-1])[::-1]), np.eye(4, dtype=int)
    for nu in {0, 1, 2, 3} - {mu}:
        for offset in (unit[mu], unit[nu], 2 * unit[nu], unit[mu] + unit[nu], unit[mu] - unit[nu]):
            assert (colours != ref.at(colours, offset)).all()


def assert_special_unitary(links):
    np.testing.assert_allclose(links @ ref.dagger(links), np.broadcast_to(np.eye(3), links.shape), rtol=0, atol=3e-15)
    np.testing.assert_allclose(np.linalg.det(links), 1, rtol=0, atol=3e-15)


@pytest.mark.parametrize("update", [HeatBath(20), HMC(20.0, 100)], ids=["heatbath", "hmc"])
def test_links_stay_in_the_group_over_a_long_run(device, update):
    model, key = SU3((4, 4, 4, 4), 5.7, device), Key.seeded(1)
    field = model.hot(key)
    for number in range(100):
        update(model, field, model.couplings, key.at(number))
    assert 0.5 < model.plaquette(field)[0] < 0.6
    assert_special_unitary(links_of(model, field))


@pytest.mark.parametrize("action", ["wilson", "iwasaki"])
@pytest.mark.parametrize("roughness", [0, 1e-9, 3])
def test_every_move_copes_with_unit_nearly_unit_and_hot_fields(device, action, roughness):
    model, key = SU3(EXTENTS, 3.0, device, action, Seam(open=True)), Key.seeded(1)
    for move in (lambda m, f, c, k: m.overrelax(f, c), HeatBath(0), HMC(0.1, 4)):
        field = model.from_arrays(links=ref.random_links(EXTENTS, roughness=roughness)[None])
        record = move(model, field, model.couplings, key) or {}
        assert_special_unitary(links_of(model, field))
        assert abs(record.get("dh", 0)) < 1


def test_a_hot_start_has_the_moments_of_the_haar_measure(device):
    model = SU3((12, 12, 12, 12), 6.0, device)
    traces = ref.trace(links_of(model, model.hot(Key.seeded(1)))).ravel()
    for sample, exact in [(traces.real, 0), (np.abs(traces) ** 2, 1), ((traces**3).real, 1), (np.abs(traces) ** 4, 2)]:
        assert_matches((sample.mean(), stats.sem(sample)), (exact, 0))
