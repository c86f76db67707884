"""Derived quantities and warnings, on synthetic records whose truth is known."""

from pathlib import Path

import numpy as np
import pytest

import hpcmc
from hpcmc.analysis.errors import Averager
from hpcmc.analysis.summary import analyze_stream
from hpcmc.storage.ensemble import StreamRecords
from tests.support.statistics import ar1, assert_matches

TIMES = np.arange(1, 9) / 4


def stream_of(model, history, measurements, every=1):
    rows = len(next(iter(history.values())))
    columns = {f"history/{name}": values for name, values in history.items()}
    columns |= {f"measurements/{name}": values for name, values in measurements.items()}
    columns["measurements/sample"] = np.arange(every, rows + 1, every)
    configuration = {"model": model, "measure": {"every": every, "cooling": 2}, "scheme": {"kind": "measured"}}
    return StreamRecords(Path("run/s"), configuration, 0.0, 0.0, columns)


def su3_stream(rng, slices, boundary, rows=3000):
    """t^2 E = 0.2 t in the bulk, so t0 = w0^2 = 1.5; each slice's charge is Skellam with the variance 0.2."""
    edge = np.minimum(np.arange(slices), np.arange(slices)[::-1])
    profile = 1 + 0.5 * np.exp(-edge / 2) * (boundary == "open")
    energy = 0.2 / TIMES[:, None] * (profile + 0.05 * rng.normal(size=(rows, 2, 1, slices)))
    charge = np.subtract(*rng.poisson(0.1, (2, rows, 2, 1, slices))) * np.ones((len(TIMES), 1))
    measured = {
        "flow_times": TIMES,
        "e_clover_slices": energy,
        "e_clover": energy.mean(axis=-1),
        "q_slices": charge,
        "q": charge.sum(axis=-1),
    }
    history = {"plaquette": ar1(rng, 4, rows, 2), "polyakov": (0.3 + 0.02 * rng.normal(size=(rows, 2))) * 1j}
    return stream_of({"kind": "su3", "lattice": [4, 4, 4, slices], "boundary": boundary}, history, measured)


@pytest.mark.parametrize(("boundary", "slices"), [("periodic", 8), ("open", 48)])
def test_scales_and_susceptibilities(boundary, slices):
    found = analyze_stream(su3_stream(np.random.default_rng(1), slices, boundary))
    truth = {
        "t0": 1.5,
        "w0": np.sqrt(1.5),
        "chi": 0.2 / 64,
        "t0_squared_chi": 2.25 * 0.2 / 64,
        "polyakov_susceptibility": 64 * 4e-4,
    }
    for name, value in (truth | ({"b2": -1 / 12} if boundary == "periodic" else {})).items():
        assert found[name].error < 0.3 * abs(value) and found[name].note is None
        assert_matches(found[name], (value, 0))
    assert_matches((found["plaquette"].tau_int, found["plaquette"].tau_int_error), (4, 0))
    assert boundary == "periodic" or 10 <= found["bulk_margin"].value <= 20


def test_open_boundaries_without_a_plateau_give_no_errors():
    found = analyze_stream(su3_stream(np.random.default_rng(2), 16, "open"))
    assert all(found[name].error is None and "no plateau" in found[name].note for name in ("t0", "chi"))


def test_xi_and_its_product_with_chi():
    rng = np.random.default_rng(3)
    g = (1 + 0.1 * rng.normal(size=(2, 4000, 1))) * np.array([20, 20 / (1 + 9 * 4 * np.sin(np.pi / 24) ** 2)])[
        :, None, None
    ]
    measured = {"chi_m": g[0], "g_lowest": g[1], "q": np.subtract(*rng.poisson(1, (2, 4000, 1))) * 1.0}
    found = analyze_stream(
        stream_of(
            {"kind": "cpn", "lattice": [10, 24], "boundary": "periodic"}, {"energy": ar1(rng, 1, 8000, 1)}, measured, 2
        )
    )
    assert_matches(found["xi"], (3, 0))
    assert_matches(found["xi_squared_chi"], (9 * 2 / 240, 0))


def test_an_unthermalised_start_is_noticed_and_the_advice_cures_it():
    series = ar1(np.random.default_rng(4), 5, 4000, 2) + 8 * np.exp(-np.arange(4000) / 100)[:, None]
    note = Averager(stride=3).mean(series).note
    assert "not thermalised" in note
    assert Averager().mean(series[int(note.split()[-3]) // 3 :]).note is None


def test_chains_that_disagree_are_noticed():
    series = ar1(np.random.default_rng(5), 5, 4000, 4) + np.array([0, 0, 0, 0.5])
    assert "disagree" in Averager().mean(series).note


@pytest.mark.parametrize("power", [1, 2])
def test_sound_chains_raise_few_alarms(power):
    rng = np.random.default_rng(6)
    notes = [Averager().mean(ar1(rng, 3, 1000, chains) ** power).note for chains in [1, 4] * 100]
    assert sum(note is not None for note in notes) <= 3


def test_pyerrors_objects_are_reweighted_and_combine():
    rng = np.random.default_rng(7)
    x = ar1(rng, 2, 4000, 2)
    stream = stream_of(
        {"kind": "su3", "lattice": [4] * 4, "boundary": "periodic"},
        {"plaquette": x, "work": x / 2},
        {"e": np.stack([x, 2 * x], -1)[1::2], "work": x[1::2] / 2},
        2,
    )
    first, second = hpcmc.observable(stream, "history/plaquette"), hpcmc.observable(stream, "measurements/e", index=1)
    for result, truth in ((first, -0.5), (second, -1), (second - 2 * first, 0)):
        result.gamma_method()
        assert_matches((result.value, result.dvalue), (truth, 0))
    assert result.dvalue < first.dvalue * 2
    with pytest.raises(hpcmc.InputError, match="`index` must leave"):
        hpcmc.observable(stream, "measurements/e")
