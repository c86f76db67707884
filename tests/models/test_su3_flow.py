import numpy as np
import pytest

from hpcmc.ensemble.config.measure import MeasureConfig
from hpcmc.lattice import Key, Seam
from hpcmc.models.flow import flow
from hpcmc.models.su3 import SU3
from hpcmc.models.su3.flow import GaugeFlow
from hpcmc.models.su3.observables import clover, improved_charge, plaquette_energy
from hpcmc.updates import HeatBath
from tests.reference import su3 as ref
from tests.support.fields import EXTENTS, links_of

GENERATOR = 1j * np.diag([1.0, -1.0, 0.0])


@pytest.mark.parametrize("is_open", [False, True])
@pytest.mark.parametrize("roughness", [0, 1e-9, 3])
def test_clover_and_a_flow_step_against_numpy(device, is_open, roughness):
    model = SU3(EXTENTS, 2.0, device, "iwasaki", Seam(is_open))
    links, inner = ref.random_links(EXTENTS, roughness=roughness), slice(1, -1) if is_open else slice(None)
    field = model.from_arrays(links=links[None])
    (energy, charge), measured = ref.clover_densities(links), clover(model, field)
    np.testing.assert_allclose(measured["e_clover_slices"][0, inner], energy.mean(axis=(1, 2, 3))[inner], atol=1e-12)
    np.testing.assert_allclose(measured["q_slices"][0, inner], charge.sum(axis=(1, 2, 3))[inner], atol=1e-12)
    assert measured["e_clover"][0] == pytest.approx(energy[inner].mean(), abs=1e-12)
    assert measured["q"][0] == pytest.approx(charge[inner].sum(), abs=1e-12)

    before = links_of(model, field)
    (flowed,) = flow(GaugeFlow(model), field, [0.1], 0.1)
    expected = ref.flow_step(links, 0.1, ref.Weights(EXTENTS, is_open))
    np.testing.assert_allclose(links_of(model, flowed)[0], expected, rtol=0, atol=1e-13)
    np.testing.assert_array_equal(links_of(model, field), before)


@pytest.mark.parametrize("is_open", [False, True])
def test_slices_of_the_plaquette_energy_are_symmetric_in_time_and_average_to_the_total(device, is_open):
    model, links = SU3(EXTENTS, 6.0, device, seam=Seam(is_open), chains=2), ref.random_links(EXTENTS)
    mirrored = links[::-1].copy()
    mirrored[..., 3, :, :] = ref.dagger(np.roll(mirrored[..., 3, :, :], -1, axis=0))
    measured = plaquette_energy(model, model.from_arrays(links=np.stack([links, mirrored])))
    slices = measured["e_plaquette_slices"]
    np.testing.assert_allclose(slices[0], slices[1, ::-1], rtol=1e-13)
    np.testing.assert_allclose(np.average(slices, 1, model.seam.sheets(10)), measured["e_plaquette"], rtol=1e-13)


@pytest.mark.parametrize("sign", [1, -1])
def test_constant_abelian_flux_has_the_known_charge(device, sign):
    (nx, ny, nz, nt), (t, z, y, x) = EXTENTS, np.indices(EXTENTS[::-1])
    b, e = 2 * np.pi / (nx * ny), sign * 2 * np.pi / (nz * nt)
    angles = np.stack([-b * nx * y * (x == nx - 1), b * x, -e * nz * t * (z == nz - 1), e * z], axis=-1)
    model = SU3(EXTENTS, 6.0, device)
    measured = clover(model, model.from_arrays(links=ref.exp(angles[..., None, None] * GENERATOR)[None]))
    assert measured["q"][0] == pytest.approx(2 * sign * np.sinc(b / np.pi) * np.sinc(e / np.pi), abs=1e-12)
    assert measured["e_clover"][0] == pytest.approx(2 * (np.sin(b) ** 2 + np.sin(e) ** 2), abs=1e-12)


def test_a_weak_plane_wave_decays_at_exactly_the_requested_times(device):
    p, times = 2 * np.pi / EXTENTS[3], [0, 0.013, 0.3, 0.777]
    angles = np.zeros((*EXTENTS[::-1], 4))
    angles[..., 0] = 1e-5 * np.cos(p * np.arange(EXTENTS[3]))[:, None, None, None]
    model = SU3(EXTENTS, 6.0, device)
    field = model.from_arrays(links=ref.exp(angles[..., None, None] * GENERATOR)[None])
    amplitudes = [
        np.angle(links_of(model, flowed)[0, 0, 0, 0, 0, 0, 0, 0])
        for flowed in flow(GaugeFlow(model), field, times, 0.02)
    ]
    decay = np.exp(-np.array(times) * (2 * np.sin(p / 2)) ** 2)
    np.testing.assert_allclose(amplitudes, 1e-5 * decay, rtol=1e-7)
    energy = np.array([clover(model, each)["e_clover"][0] for each in flow(GaugeFlow(model), field, times, 0.02)])
    np.testing.assert_allclose(energy / energy[0], decay**2, rtol=1e-7)


def test_the_flow_is_of_third_order(device):
    model = SU3(EXTENTS, 6.0, device)
    field = model.from_arrays(links=ref.random_links(EXTENTS, roughness=0.5)[None])
    exact, coarse, fine = (
        links_of(model, next(flow(GaugeFlow(model), field, [0.2], step))) for step in (0.001, 0.02, 0.01)
    )
    assert np.log2(np.linalg.norm(coarse - exact) / np.linalg.norm(fine - exact)) == pytest.approx(3, abs=0.15)


@pytest.mark.parametrize(("kind", "is_open"), [("symanzik", False), ("symanzik", True), ("zeuthen", False)])
def test_improved_flows_against_numpy(device, kind, is_open):
    extents = (4, 6, 4, 8)
    model, links = SU3(extents, 6.0, device, seam=Seam(is_open), wide=True), ref.random_links(extents)
    (flowed,) = flow(GaugeFlow(model, kind), model.from_arrays(links=links[None]), [0.1], 0.1)
    expected = ref.flow_step(links, 0.1, ref.Weights(extents, is_open), kind)
    np.testing.assert_allclose(links_of(model, flowed)[0], expected, rtol=0, atol=1e-13)


@pytest.mark.parametrize("is_open", [False, True])
def test_the_improved_charge_against_numpy(device, is_open):
    model, links = SU3(EXTENTS, 6.0, device, seam=Seam(is_open), wide=True), ref.random_links(EXTENTS)
    expected = ref.clover_densities(links, improved=True)[1].sum(axis=(1, 2, 3))
    measured = improved_charge(model, model.from_arrays(links=links[None]))["q_improved"][0]
    assert measured == pytest.approx(expected[2:-2].sum() if is_open else expected.sum(), abs=1e-12)


def test_the_improved_charge_of_a_wave_has_no_error_of_second_order(device):
    """A weak wave A_x = a sin(p t) in a constant flux b through yz."""
    errors = []
    for slices in (12, 24):
        extents, p = (4, 4, 4, slices), 2 * np.pi / slices
        t, z, y, _ = np.indices(extents[::-1])
        b, angles = 2 * np.pi / 16, np.zeros((*extents[::-1], 4))
        angles[..., 0], angles[..., 1], angles[..., 2] = 1e-6 * np.sin(p * t), -b * 4 * z * (y == 3), b * y
        model = SU3(extents, 6.0, device, wide=True)
        field = model.from_arrays(links=ref.exp(angles[..., None, None] * GENERATOR)[None])
        exact = -64 * 2e-6 * p / (4 * np.pi**2)
        plain = clover(model, field)["q_slices"][0, 0] / (exact * np.sin(b))
        improved = improved_charge(model, field)["q_improved_slices"][0, 0] / (
            exact * (5 * np.sin(b) - np.sin(2 * b)) / 3
        )
        errors.append([plain - 1, improved - 1])
    np.testing.assert_allclose(np.log2(np.divide(*errors)), [2, 4], atol=0.1)


@pytest.fixture(scope="module")
def rough(device):
    """Two chains of unlike roughness."""
    model, key = SU3((6, 6, 6, 8), 5.6, device, chains=2, wide=True), Key.seeded(4, chains=range(2))
    field = model.hot(key)
    for number in range(20):
        HeatBath()(model, field, model.couplings.but(beta=[5.6, 6.4]), key.at(number))
    return model, field


@pytest.mark.parametrize("kind", ["wilson", "zeuthen"])
def test_the_default_flow_errs_far_less_than_any_statistics_can_show(rough, kind):
    wish = {"kind": kind, "times": [0.1, 0.5, 2]}
    default, exact = (
        MeasureConfig(flow=wish | more).for_su3((6, 6, 6, 8), False)(*rough) for more in ({}, {"step": 0.005})
    )
    np.testing.assert_allclose(default["e_clover"], exact["e_clover"], rtol=1e-5)
    np.testing.assert_allclose(default["q"], exact["q"], rtol=0, atol=1e-4)


def test_an_adaptive_flow_does_not_depend_on_the_other_chains_and_follows_its_tolerance(device, rough):
    model, field = rough
    alone = SU3(model.lattice.extents, 6.4, device, wide=True)
    single = alone.from_arrays(links=links_of(model, field)[1:])
    coarse, fine, exact = (
        links_of(alone, next(GaugeFlow(alone).adaptive(single, [1], 0.1, tol))) for tol in (1e-4, 1e-5, 1e-7)
    )
    np.testing.assert_array_equal(links_of(model, next(GaugeFlow(model).adaptive(field, [1], 0.1, 1e-4)))[1:], coarse)
    assert 5 < np.linalg.norm(coarse - exact) / np.linalg.norm(fine - exact) < 20
