"""What a run leaves in its directory, and what it refuses to do to it."""

import json
import shutil

import h5py
import numpy as np
import pytest

import hpcmc
from hpcmc.errors import HpcmcError, InputError
from hpcmc.storage import ledger
from hpcmc.storage.checkpoint import latest_progress
from tests.reference import su3 as ref
from tests.support.commands import assert_same_results, configuration, hpcmc_command, results, write_config

CONFIG = configuration(
    top={"measure": {"every": 2, "flow": {"times": [0, 0.1]}}, "save_every": 3},
    chains=2,
    update={"kind": "hmc", "steps": 3},
)


def test_the_output_is_what_the_docs_promise(tmp_path):
    hpcmc.run(CONFIG, tmp_path)
    with h5py.File(tmp_path / "ensemble.h5") as file, h5py.File(tmp_path / "s/fields/1_6.h5") as stored:
        history, measured, links = file["streams/s/history"], file["streams/s/measurements"], stored["links"][...]
        assert {name: each.shape for name, each in history.items()} == dict.fromkeys(
            ["plaquette", "polyakov", "dh", "accepted"], (6, 2)
        )
        assert (measured["sample"][...].tolist(), measured["flow_times"][...].tolist()) == ([2, 4, 6], [0, 0.1])
        assert (measured["q"].shape, measured["e_clover_slices"].shape) == ((3, 2, 2), (3, 2, 2, 8))
        assert (links.shape, links.dtype) == ((8, 6, 4, 4, 4, 3, 3), complex)
        assert history["plaquette"][5, 1] == pytest.approx(ref.mean_loop(links, ref.PLAQUETTES), abs=1e-13)
        assert measured["q"][2, 1, 0] == pytest.approx(ref.clover_densities(links)[1].sum(), abs=1e-12)
        for each in (file, stored):
            assert each.attrs["format_version"] == 1 and json.loads(each.attrs["configuration"])["seed"] == 7
            assert hpcmc.__version__ in each.attrs["provenance"]
        (remeasured,) = hpcmc.measure([tmp_path / "s/fields/1_6.h5"], [0, 0.1])
        assert remeasured["flow"][1]["e_clover"] == measured["e_clover"][2, 1, 1]
    assert sorted(path.name for path in (tmp_path / "s/fields").iterdir()) == ["0_3.h5", "0_6.h5", "1_3.h5", "1_6.h5"]


def test_a_stream_starts_from_a_stored_field_that_it_no_longer_needs_later(tmp_path):
    hpcmc.run(CONFIG, tmp_path / "a")
    start = tmp_path / "a/s/fields/1_6.h5"
    config = configuration(start=str(start), thermalize=0, samples=0, chains=2)
    with h5py.File(start) as file:
        np.testing.assert_array_equal(
            results(hpcmc.run(config, tmp_path / "b").path)["s/field/links"][1], file["links"]
        )
    with pytest.raises(InputError, match=r"streams\.s\.start: .*\[4, 4, 6, 8\], not \[4, 4, 4, 4\]"):
        hpcmc.run(config, tmp_path / "c", ["model.lattice=4x4x4x4"])
    start.unlink()
    assert len(hpcmc.run(config, tmp_path / "b", ["streams.s.samples=2"]).streams["s"].history["plaquette"]) == 2


@pytest.mark.parametrize(
    "setting", ["model.beta=6", "seed=8", "streams.s.update.steps=4", "measure.every=3", "streams.s.chains=3"]
)
def test_changed_physics_is_refused_with_the_difference(tmp_path, setting):
    before = results(hpcmc.run(CONFIG, tmp_path).path)
    key, value = setting.removeprefix("streams.s.").split("=")
    with pytest.raises(InputError, match=f"{key} was .* and is now {value}"):
        hpcmc.run(CONFIG, tmp_path, [setting, "streams.s.samples=9"])
    np.testing.assert_equal(results(tmp_path), before)


def test_fewer_samples_a_dropped_stream_or_deleted_checkpoints_lose_no_results(tmp_path):
    history = hpcmc.run(CONFIG, tmp_path).streams["s"].history
    hpcmc.run(CONFIG, tmp_path, ["streams.s.samples=2"])
    other = {**CONFIG, "streams": {"t": {"samples": 1, "thermalize": 0}}}
    hpcmc.run(other, tmp_path)
    shutil.rmtree(tmp_path / "s")
    with pytest.raises(InputError, match="no checkpoint"):
        hpcmc.run(CONFIG, tmp_path)
    hpcmc.run(other, tmp_path, ["streams.t.samples=2"])
    for path in (tmp_path, tmp_path / "ensemble.h5"):
        np.testing.assert_equal(hpcmc.open(path).streams["s"].history, history)


def flip_a_bit(path, dataset):
    with h5py.File(path) as file:
        offset = file[dataset].id.get_offset() or file[dataset].id.get_chunk_info(0).byte_offset
    data = bytearray(path.read_bytes())
    data[offset + 8] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize("damage", ["truncated", "fields/field/links", "tail/history/dh", "counters", "text"])
def test_a_damaged_checkpoint_gives_way_to_the_previous_one(tmp_path, damage):
    hpcmc.run(CONFIG, tmp_path / "whole", ["streams.s.samples=9"])
    hpcmc.run(CONFIG, tmp_path / "out", ["checkpoint_every=0"])
    newest = tmp_path / "out/s/checkpoint.h5"
    if damage == "truncated":
        newest.write_bytes(newest.read_bytes()[:-1000])
    elif damage == "text":
        assert b"GCOL" not in newest.read_bytes()  # the heap of plain strings, which has no checksum
        newest.write_bytes(newest.read_bytes().replace(b'"beta": 5.9', b'"beta": 5.8'))
    else:
        flip_a_bit(newest, damage)
    shutil.copytree(tmp_path / "out", tmp_path / "lost", ignore=shutil.ignore_patterns("*previous*"))
    hpcmc.run(CONFIG, tmp_path / "out", ["streams.s.samples=9"])
    assert_same_results(tmp_path / "whole", tmp_path / "out")
    with pytest.raises(InputError, match=r"checkpoint\.h5 is damaged"):
        hpcmc.run(CONFIG, tmp_path / "lost", ["streams.s.samples=9"])


def test_checkpoints_stay_small_and_a_missing_segment_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(ledger, "SEGMENT_BYTES", 500)
    hpcmc.run(configuration((4, 4, 4, 4), samples=300), tmp_path)
    assert sum(values.nbytes for values in latest_progress(tmp_path / "s").tail.values()) <= 500
    assert len(np.unique(hpcmc.open(tmp_path).streams["s"].history["plaquette"])) == 300
    ledger.segment_path(tmp_path / "s", 2).unlink()
    with pytest.raises(InputError, match=r"000002\.h5"):
        hpcmc.open(tmp_path).streams  # noqa: B018
    with pytest.raises(InputError, match=r"000002\.h5.*restore it"):
        hpcmc.run(configuration((4, 4, 4, 4), samples=400), tmp_path)
    assert latest_progress(tmp_path / "s").samples == 300


def test_a_newer_format_is_refused(tmp_path):
    hpcmc.run(CONFIG, tmp_path)
    with h5py.File(tmp_path / "s/checkpoint.h5", "r+") as file:
        file.attrs["format_version"] = 99
    with pytest.raises(HpcmcError, match="format version 99"):
        hpcmc.run(CONFIG, tmp_path)


def test_memory_disk_and_the_output_directory_are_checked_before_any_work(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="of memory"):
        hpcmc.run(configuration((200, 200, 200, 200)), tmp_path / "out")
    with pytest.raises(InputError, match=r"^output: .* are free"):
        hpcmc.run(CONFIG, tmp_path / "out", ["streams.s.samples=1e12"])
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="is a file"):
        hpcmc.run(CONFIG, tmp_path / "file" / "out")
    monkeypatch.setattr("os.access", lambda *arguments: False)  # root may write anywhere
    with pytest.raises(InputError, match="cannot write"):
        hpcmc.run(CONFIG, tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["file"]


def test_a_damaged_checkpoint_hides_and_erases_no_published_results(tmp_path):
    history = hpcmc.run(CONFIG, tmp_path).streams["s"].history
    (tmp_path / "s/checkpoint.h5").write_bytes(b"damaged")
    hpcmc.run({**CONFIG, "streams": {"t": {"samples": 1, "thermalize": 0}}}, tmp_path)
    with pytest.warns(UserWarning, match="checkpoint.h5 is damaged"):
        np.testing.assert_equal(hpcmc.open(tmp_path).streams["s"].history, history)


def test_a_damaged_ensemble_file_is_made_again(tmp_path):
    before = results(hpcmc.run(CONFIG, tmp_path).path)
    (tmp_path / "ensemble.h5").write_bytes(b"damaged")
    assert len(hpcmc.open(tmp_path).streams["s"].history["dh"]) == 6
    np.testing.assert_equal(results(hpcmc.run(CONFIG, tmp_path).path), before)


def test_a_damaged_start_file_is_refused_before_any_stream_begins(tmp_path):
    start = hpcmc.run(CONFIG, tmp_path / "first").streams["s"].field_path(0, 3)
    flip_a_bit(start, "links")
    config = {**CONFIG, "streams": {**CONFIG["streams"], "t": {"samples": 1, "start": str(start)}}}
    done = hpcmc_command("run", write_config(tmp_path, config), ranks=2, status=2)
    assert done.stderr.count("streams.t.start") == 1 and "checksum" in done.stderr and not (tmp_path / "out").exists()
