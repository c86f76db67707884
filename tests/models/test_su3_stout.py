import json

import numpy as np
import pytest

import hpcmc
from hpcmc.errors import InputError
from hpcmc.lattice import Key, Seam
from hpcmc.models.su3 import SU3
from hpcmc.models.su3.stout import StoutMap
from hpcmc.storage.formats import open_field, save_field
from hpcmc.updates import HeatBath
from tests.reference import su3 as ref
from tests.support.commands import hpcmc_command
from tests.support.fields import EXTENTS, links_of, momentum_matrices

SEAMS = {"periodic": Seam(), "open": Seam(open=True), "defect": Seam(defect=(3, 2, 2))}


def force_of(stout, field, couplings, kick=-1.0):
    model = stout.model
    model.momenta.array.data[...] = 0
    stout.kick_drift(field, model.spare_beside(field), model.momenta, couplings, kick, 0.0)
    return momentum_matrices(model)


def test_the_map_its_jacobian_and_its_force_match_grid(device, reference_data):
    path, expected = reference_data / "su3/grid.nersc", json.loads((reference_data / "su3/grid.json").read_text())
    model = SU3(expected["lattice"], 6.0, device)
    field, couplings = open_field(path).load(model), model.couplings
    for theirs in expected["transformation"]:
        stout, links = StoutMap(model, [theirs["rho"]]), links_of(model, field)[0]
        final = links_of(model, stout.forward(field, couplings))[0]
        parity = np.indices(links.shape[:4]).sum(axis=0) % 2
        for k, (sub_step, log_jacobian) in enumerate(
            zip(theirs["substeps"], stout.log_jacobians(field, couplings)[0], strict=True)
        ):
            links[parity == k % 2, k // 2] = final[parity == k % 2, k // 2]
            assert ref.mean_loop(links, ref.PLAQUETTES) == pytest.approx(sub_step["plaquette"], abs=1e-12)
            # Grid cuts the series of J after twelve terms, which shifts this sum by up to 2e-12 of itself.
            assert log_jacobian == pytest.approx(sub_step["log_jacobian"], rel=1e-11)
        assert stout.action(field, couplings)[0] == pytest.approx(
            theirs["wilson_b6.0_action"] - theirs["log_jacobian"], rel=1e-11
        )
        of_jacobian = force_of(stout, field, couplings, {"rest": 0.0, "jacobian": -1.0})
        assert np.sum(np.abs(of_jacobian) ** 2) == pytest.approx(theirs["force_norm2_jacobian"], rel=1e-8)
    theirs_force = np.load(reference_data / "su3/grid_fthmc_force_rho0.124.npy")
    np.testing.assert_allclose(force_of(stout, field, couplings)[0], theirs_force, rtol=0, atol=1e-8)
    measured = json.loads(hpcmc_command("measure", path, "--rho", 0.124, "--json").stdout)["transformation"]
    assert measured == pytest.approx({key: theirs[key] for key in ("plaquette", "log_jacobian")}, rel=1e-11)


@pytest.mark.parametrize("seam", SEAMS.values(), ids=SEAMS)
@pytest.mark.parametrize("roughness", [0, 1e-9, 0.3, 3])
def test_two_steps_and_their_jacobian_against_numpy_and_finite_differences(device, seam, roughness):
    extents, rhos = (4, 4, 4, 6), (0.124, -0.07)
    model, links = SU3(extents, 6.0, device, seam=seam), ref.random_links(extents, roughness=roughness)
    couplings, weights = (
        model.couplings.but(defect=0.4 if seam.defect else None),
        ref.Weights(extents, seam.open, seam.defect, 0.4),
    )
    stout, field, expected = StoutMap(model, rhos), model.from_arrays(links=links[None]), []
    for rho in rhos:
        for k in range(8):
            links, log_jacobian = ref.stout_sub_step(links, rho, k, weights)
            expected.append(log_jacobian)
    np.testing.assert_allclose(links_of(model, stout.forward(field, couplings))[0], links, rtol=0, atol=1e-13)
    np.testing.assert_allclose(stout.log_jacobians(field, couplings)[0], expected, rtol=1e-8)


@pytest.mark.parametrize("seam", SEAMS.values(), ids=SEAMS)
@pytest.mark.parametrize("action", ref.C1)
def test_the_force_against_finite_differences(device, action, seam):
    """On this lattice a fold's lanes differ in parity."""
    model = SU3(EXTENTS, 2.0, device, action, seam, chains=1)
    couplings, stout = model.couplings.but(defect=0.4 if seam.defect else None), StoutMap(model, (0.124, 0.05))
    links = ref.random_links(EXTENTS, roughness=0.6)[None]
    x = ref.random_algebra(np.random.default_rng(3), links.shape[:-2])
    s = {k: stout.action(model.from_arrays(links=ref.exp(1e-3 * k * x) @ links), couplings)[0] for k in (-2, -1, 1, 2)}
    force = force_of(stout, model.from_arrays(links=links), couplings)
    assert (8 * (s[1] - s[-1]) - (s[2] - s[-2])) / 12e-3 == pytest.approx(
        -2 * ref.trace(x @ force).real.sum(), rel=1e-8
    )


@pytest.mark.parametrize("seam", SEAMS.values(), ids=SEAMS)
@pytest.mark.parametrize("beta", [0, 6, 100, None], ids=["hot", "6", "100", "cold"])
def test_the_inverse_returns_the_field(device, beta, seam):
    model, key = SU3((6, 4, 6, 6), beta or 0, device, seam=seam), Key.seeded(1)
    field, couplings, stout = (
        model.cold(),
        model.couplings.but(defect=0.4 if seam.defect else None),
        StoutMap(model, [0.124]),
    )
    for number in range(0 if beta is None else 10):
        HeatBath()(model, field, couplings, key.at(number))
    there_and_back = stout.inverse(stout.forward(field, couplings), couplings)
    np.testing.assert_allclose(links_of(model, there_and_back), links_of(model, field), rtol=0, atol=1e-12)
    back_and_there = stout.forward(stout.inverse(field, couplings), couplings)
    np.testing.assert_allclose(links_of(model, back_and_there), links_of(model, field), rtol=0, atol=1e-12)


@pytest.mark.parametrize("rho", [0.125, -0.2, "0.1,0.3"])
def test_a_rho_without_an_inverse_is_refused(device, tmp_path, rho):
    model = SU3((4,) * 4, 6.0, device)
    save_field(tmp_path / "f.h5", model, model.cold())
    with pytest.raises(InputError, match="invertible"):
        next(hpcmc.measure(tmp_path / "f.h5", rho=rho))
