import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

import hpcmc
from hpcmc.errors import InputError
from hpcmc.lattice import Key, Lattice, Seam
from hpcmc.models.cpn import CPN
from hpcmc.models.cpn.model import site_colouring
from hpcmc.models.cpn.observables import SpinFlow, cool, correlations
from hpcmc.models.flow import flow
from hpcmc.storage.formats import open_field, save_field
from hpcmc.updates import HMC, HeatBath
from tests.reference import cpn as ref
from tests.support.fields import PROBES, components, set_components

N, EXTENTS = 4, (10, 12)
SEAMS = {"periodic": Seam(), "open": Seam(open=True), "defect": Seam(defect=(3,))}
even_extents = st.lists(st.integers(2, 12).map(lambda half: 2 * half), min_size=2, max_size=2)


def field_of(model, *fields):
    z, links = map(np.stack, zip(*fields, strict=True))
    return model.from_arrays(z=z, links=links)


def arrays_of(model, field, chain=0):
    arrays = model.to_arrays(field)
    return arrays["z"][chain], arrays["links"][chain]


@pytest.mark.parametrize("seam", SEAMS.values(), ids=SEAMS)
@pytest.mark.parametrize("action", ref.COEFFICIENTS)
def test_action_and_force_of_two_chains_with_couplings_of_their_own(device, action, seam):
    model, fields = (
        CPN(N, EXTENTS, 1.0, device, action, seam, chains=2),
        [ref.random_field(N, EXTENTS, s) for s in (1, 2)],
    )
    couplings, field = (
        model.couplings.but(beta=[0.7, 1.3], defect=[0.3, 0.0] if seam.defect else None),
        field_of(model, *fields),
    )
    actions = model.action(field, couplings)
    model.momenta.array.data[...] = 0
    model.kick_drift(field, model.spare_beside(field), model.momenta, couplings, -1.0, 0.0)
    for chain, gradient in enumerate(components(model.lattice, model.momenta)):
        (z, links), k = fields[chain], ref.factors(EXTENTS, seam.open, seam.defect, couplings.defect[chain])
        direction = np.random.default_rng(3).normal(size=gradient.shape)
        dz, angles = direction[..., :-2].copy().view(complex), direction[..., -2:]
        s = {
            h: 2
            * N
            * couplings.beta[chain]
            * 120
            * ref.energy(ref.normalised(z + h * dz), links * np.exp(1j * h * angles), action, k)
            for h in (-1e-5, 0, 1e-5)
        }
        assert actions[chain] == pytest.approx(s[0], rel=1e-13)
        assert np.sum(gradient * direction) == pytest.approx((s[1e-5] - s[-1e-5]) / 2e-5, rel=1e-6)
    assert (model.action(model.cold(), couplings) == 0).all()


@given(even_extents, st.integers(1, 3), st.integers(0, 99))
def test_observables_on_any_shape_are_right_and_gauge_invariant(device, extents, chains, seed):
    model, (z, links) = CPN(N, extents, 1.0, device, chains=chains), ref.random_field(N, extents, seed)
    g = ref.random_field(N, extents, seed + 1)[1][..., 0]
    turned = g[..., None] * z, links * np.stack([g * ref.at(g, mu, 1).conj() for mu in (0, 1)], axis=-1)
    field, correlator = field_of(model, *[turned] * chains), ref.correlator(z).sum(axis=1)
    expected = ref.charges(z, links) | {
        "energy": ref.energy(z, links),
        "correlator": correlator,
        "chi_m": correlator.sum(),
        "g_lowest": np.fft.fft(correlator)[1].real,
    }
    measured = model.observe(field) | model.other_charges(field) | correlations(model, field)
    for name, values in expected.items():
        np.testing.assert_allclose(measured[name][-1], values, rtol=0, atol=1e-11, err_msg=name)


def test_the_field_of_cpn_topo(device, reference_data, tmp_path):
    expected, stored = (
        json.loads((reference_data / "cpn/field.json").read_text()),
        np.load(reference_data / "cpn/field.npz"),
    )
    model = CPN(expected["n"], expected["lattice"], 0.7, device)
    save_field(tmp_path / "f.h5", model, field_of(model, (stored["z"], stored["links"])))
    (measured,) = hpcmc.measure(tmp_path / "f.h5")
    for name in ("energy", "q", "q_plaquette"):
        assert measured[name] == pytest.approx(expected[name], abs=1e-12)


@pytest.mark.parametrize("sign", [1, -1])
def test_an_instanton_has_unit_charge_by_every_definition(device, sign):
    t, x = np.indices((48, 48)) - 23.5
    outside = np.clip((23 - np.hypot(x, t)) / 8, 0, 1)
    z = ref.normalised(np.stack([x + 1j * sign * t, 5 * outside, 0 * x, 0 * x], axis=-1))
    model = CPN(N, (48, 48), 1.0, device)
    cooled = cool(model, field_of(model, (z, np.ones((48, 48, 2)))), 20)
    found = model.observe(cooled) | model.other_charges(cooled)
    assert abs(found["q"][0]) == 1 and found["q_z"] == found["q"] == np.rint(
        ref.charges(*arrays_of(model, cooled))["q"]
    )
    assert found["q_plaquette"] == pytest.approx(found["q"], abs=0.01)


def test_cooling_against_numpy(device):
    model, (z, links) = CPN(N, EXTENTS, 1.0, device), ref.random_field(N, EXTENTS)
    cooled = arrays_of(model, cool(model, field_of(model, (z, links)), 2))
    for _ in range(2):
        z, links = ref.cooling_step(z, links, model.colouring.of(np.indices(EXTENTS[::-1])[::-1]))
    np.testing.assert_allclose(cooled[0], z, rtol=0, atol=1e-12)
    np.testing.assert_allclose(cooled[1], links, rtol=0, atol=1e-12)


def test_the_flow_solves_its_equation_to_third_order(device):
    model, (z, links) = CPN(N, EXTENTS, 1.0, device), ref.random_field(N, EXTENTS)

    def velocity(_, y):
        y = y.reshape(*EXTENTS[::-1], -1)
        return np.concatenate(ref.flow_velocity(y[..., :N], y[..., N:]), axis=-1).ravel()

    exact = integrate.solve_ivp(
        velocity, (0, 0.5), np.concatenate([z, links], axis=-1).ravel(), rtol=1e-12, atol=1e-12
    ).y[:, -1]
    flowed = (
        arrays_of(model, next(flow(SpinFlow(model), field_of(model, (z, links)), [0.5], step))) for step in (0.02, 0.01)
    )
    coarse, fine = (np.linalg.norm(np.concatenate(each, axis=-1).ravel() - exact) for each in flowed)
    assert fine < 1e-4 and np.log2(coarse / fine) == pytest.approx(3, abs=0.15)


@pytest.mark.parametrize("a", [0, 1e-9, 0.5, 4, 100, 1000, 1e6])
def test_polar_angles_have_their_exact_densities(device, a):
    lattice = Lattice((256, 256), device)
    field = lattice.field(12)
    set_components(lattice, field, a)
    lattice.launch(lattice.kernels(PROBES).angles, field, lattice.key(Key.seeded(6).at(str(a))))
    drawn = np.ascontiguousarray(components(lattice, field)).view(complex).reshape(-1, 6).T[1:]
    np.testing.assert_allclose(np.abs(drawn), 1, rtol=0, atol=1e-8 if a > 1000 else 1e-11)
    theta = np.linspace(0, min(np.pi, 40 / np.sqrt(a + 1)), 40001)[1:-1]
    for dimension, angles in zip((2, 2, 4, 42, 128), np.angle(drawn), strict=True):
        log_density = (dimension - 2) * np.log(np.sin(theta)) + a * np.cos(theta)
        cumulative = integrate.cumulative_trapezoid(np.exp(log_density - log_density.max()), initial=0)
        assert stats.kstest(np.interp(np.abs(angles), theta, cumulative / cumulative[-1]), "uniform").pvalue > 3e-4
    assert abs(np.sign(drawn[0].imag).mean()) < 0.014 and abs(np.corrcoef(drawn[0].real, drawn[1].real)[0, 1]) < 0.014


@given(even_extents)
def test_coupled_sites_differ_in_colour_on_any_extents(extents):
    colours = site_colouring(extents, improved=True).of(np.indices(extents[::-1])[::-1])
    assert all((colours != ref.at(colours, mu, steps)).all() for mu in (0, 1) for steps in (1, 2))


@pytest.mark.parametrize("seam", SEAMS.values(), ids=SEAMS)
@pytest.mark.parametrize("action", ref.COEFFICIENTS)
@pytest.mark.parametrize("extents", [EXTENTS, (4, 6), (114, 6)])
def test_overrelaxation_keeps_the_action_and_moves_the_field(device, extents, action, seam):
    model = CPN(N, extents, 1.0, device, action, seam)
    couplings, field = model.couplings.but(defect=0.4 if seam.defect else None), model.hot(Key.seeded(1))
    action_before, (z, links) = model.action(field, couplings), arrays_of(model, field)
    model.overrelax(field, couplings)
    assert model.action(field, couplings) == pytest.approx(action_before, rel=1e-14)
    assert (arrays_of(model, field)[0] != z).all() and (arrays_of(model, field)[1] != links)[:-1].all()


@pytest.mark.parametrize("roughness", [0, 1e-9, 10])
@pytest.mark.parametrize("update", [HeatBath(30), HMC(1.0, 10)], ids=["heatbath", "hmc"])
def test_fields_stay_normalised_from_constant_nearly_constant_and_hot_starts(device, update, roughness):
    model, key = CPN(N, EXTENTS, 1.0, device, seam=Seam(open=True)), Key.seeded(1)
    field = field_of(model, ref.random_field(N, EXTENTS, roughness=roughness))
    for number in range(100):
        update(model, field, model.couplings, key.at(number))
    z, links = arrays_of(model, field)
    np.testing.assert_allclose(np.linalg.norm(z, axis=-1), 1, rtol=0, atol=1e-13)
    np.testing.assert_allclose(np.abs(links), 1, rtol=0, atol=1e-14)
    assert 0.3 < model.observe(field)["energy"][0] < 0.7


@pytest.mark.parametrize("span", [1, 2])
def test_the_heat_bath_leaves_a_small_span(device, span):
    """There are fewer sites than components here, so every site must find a direction of its own."""
    model, key, (z, links) = (
        CPN(64, (4, 4), 0.7, device),
        Key.seeded(1),
        ref.random_field(span, (4, 4), roughness=span - 1),
    )
    field = field_of(model, (np.pad(z, [(0, 0), (0, 0), (0, 64 - span)]), links))
    for number in range(100):
        HeatBath()(model, field, model.couplings, key.at(number))
    assert np.linalg.svd(arrays_of(model, field)[0].reshape(16, 64), compute_uv=False).min() > 0.1


def test_a_damaged_field_or_one_of_another_n_is_refused(device, tmp_path):
    model, (z, links) = CPN(N, EXTENTS, 1.0, device), ref.random_field(N, EXTENTS)
    save_field(tmp_path / "f.h5", model, field_of(model, (z.astype(np.complex64), links.astype(np.complex64))))
    np.testing.assert_allclose(
        np.linalg.norm(arrays_of(model, open_field(tmp_path / "f.h5").load(model))[0], axis=-1), 1, rtol=1e-11
    )
    with pytest.raises(InputError, match="the model needs"):
        open_field(tmp_path / "f.h5").load(CPN(N + 1, EXTENTS, 1.0, device))
    links[5, 3, 1] = np.nan
    with pytest.raises(InputError, match=r"a link at site \[3, 5\] holds a NaN"):
        field_of(model, (z, links))
