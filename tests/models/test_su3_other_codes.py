"""Fields that Grid and openQCD wrote, and the numbers that they computed on them."""

import json

import numpy as np
import pytest

import hpcmc
from hpcmc.lattice import Seam
from hpcmc.models.su3 import SU3
from hpcmc.storage.formats import open_field
from tests.support.fields import su3_force

FILES = ["grid.nersc", "grid_two_rows.nersc", "openqcd_periodic.cnfg", "openqcd_open.cnfg"]


def expected_for(directory, name):
    return json.loads((directory / "su3" / name.replace("_two_rows", "")).with_suffix(".json").read_text())


@pytest.mark.parametrize("name", FILES)
def test_actions_and_forces(device, reference_data, name):
    file = open_field(reference_data / "su3" / name)
    for label, expected in expected_for(reference_data, name)["actions"].items():
        action, beta = label.split("_b")
        model = SU3(file.extents, float(beta), device, action, Seam(file.open_boundaries))
        field = file.load(model)
        assert model.action(field, model.couplings)[0] == pytest.approx(expected["action"], rel=1e-12)
        if "force_norm2" in expected:
            assert np.sum(np.abs(su3_force(model, field)) ** 2) == pytest.approx(expected["force_norm2"], rel=1e-12)


@pytest.mark.parametrize("name", FILES)
def test_loops_flow_energy_and_charge(reference_data, name):
    expected = expected_for(reference_data, name)
    times = [row["t"] for row in expected["flow"]]
    (measured,) = hpcmc.measure([reference_data / "su3" / name], times, expected["flow_step"])
    assert measured["boundary"] == expected.get("boundary", "periodic")
    for key in {"lattice", "plaquette", "rectangle", "polyakov"} & expected.keys():
        np.testing.assert_allclose(measured[key], expected[key], rtol=0, atol=1e-10, err_msg=key)
    for ours, theirs in zip(measured["flow"], expected["flow"], strict=True):
        for key in theirs:
            np.testing.assert_allclose(ours[key], theirs[key], rtol=0, atol=1e-10, err_msg=key)
