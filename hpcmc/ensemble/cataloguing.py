"""Measures many stored fields into a stream of an ensemble, and takes up again where it left off.

The stream's checkpoint has no fields. Its state lists every file's results, and its rows arrange them as chains.
"""

import json
import re
import time
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from hpcmc.device import DeviceName, open_device
from hpcmc.ensemble.config import load_config
from hpcmc.ensemble.directory import differences, existing_ancestor, sole_writer
from hpcmc.ensemble.measuring import Observed, Paths, Wishes, observe_files
from hpcmc.ensemble.reporter import Reporter
from hpcmc.ensemble.stopping import Stopper
from hpcmc.ensemble.stream import provenance
from hpcmc.errors import InputError, Stopped
from hpcmc.ranks import world
from hpcmc.storage.checkpoint import Progress, checkpoints_in, latest_progress, write_fieldless_checkpoint
from hpcmc.storage.ensemble import Ensemble, publish_ensemble, published_samples
from hpcmc.storage.files import open_to_read
from hpcmc.storage.formats import FieldFile

_SECONDS_BETWEEN_SAVES = 30.0


def _in_counting_order(path: str) -> list[str | int]:
    """cfg.9 before cfg.10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]+)", path))]


def _identity(file: FieldFile) -> tuple[str, int]:
    return str(file.path.resolve()), file.path.stat().st_mtime_ns


def _own_attributes(file: FieldFile) -> dict[str, Any]:
    """What a run wrote beside its field."""
    if file.format != "HDF5":
        return {}
    with open_to_read(file.path) as stored:
        return {key: stored.attrs[key] for key in ("configuration", "chain", "walker") if key in stored.attrs}


def _described(file: FieldFile, wishes: Wishes) -> dict[str, Any]:
    """All that the files of one stream must share."""
    stream, ran = (
        wishes.stream_for(file).model_dump(mode="json"),
        json.loads(_own_attributes(file).get("configuration", "{}")),
    )
    model = ran.get("model") or {key: value for key, value in stream["model"].items() if key not in ("beta", "action")}
    scheme = {"kind": "measured", "weighted": "work" in file.labels, "of": ran.get("scheme")}
    if ran.get("scheme", {}).get("direction") == "reverse":
        raise InputError(f"{file.path} ends a reverse evolution, so it is no sample of the target")
    return {"model": model, "measure": stream["measure"], "scheme": scheme}


class _Catalogue:
    """The leader's record of one stream."""

    def __init__(self, directory: Path, files: list[FieldFile], wishes: Wishes) -> None:
        self.directory, self.saved = directory, time.monotonic()
        self.progress = (
            latest_progress(directory) if checkpoints_in(directory) else Progress(_described(files[0], wishes), [])
        )
        if not checkpoints_in(directory) and directory.name in published_samples(directory.parent):
            raise InputError(
                f"--stream: {directory.parent} has results under the name {directory.name!r}; choose another"
            )
        shared = {key: self.progress.configuration.get(key) for key in ("model", "measure", "scheme")}
        for file in files:
            if changes := list(differences(shared, _described(file, wishes), "")):
                raise InputError(
                    f"{file.path} does not belong in {directory}: {'; '.join(changes)}. Name another --stream"
                )
        state = self.progress.state
        self.rows = {
            path.decode(): {name: values[n] for name, values in state.items()}
            for n, path in enumerate(state.get("path", ()))
        }

    def has(self, file: FieldFile) -> bool:
        path, changed = _identity(file)
        return path in self.rows and self.rows[path]["changed"] == changed

    def add(self, file: FieldFile, observed: Observed) -> None:
        (path, changed), attributes = _identity(file), _own_attributes(file)
        labels = file.labels | {key: attributes[key] for key in ("walker",) if key in attributes}
        row = {
            f"{table}/{name}": np.asarray(value)
            for table in ("history", "measurements")
            for name, value in (observed[table] | labels).items()
        }
        self.rows[path] = row | {
            "path": np.array(path.encode()),
            "changed": np.array(changed),
            "chain": np.array(attributes.get("chain", 0)),
        }
        if time.monotonic() - self.saved > _SECONDS_BETWEEN_SAVES:
            self.save()

    def _arrangement(self, paths: list[str]) -> np.ndarray:
        """(samples, chains). A chain is a directory, or a chain of a run; unequal ones are laid end to end."""
        chains = defaultdict(list)
        for number, path in enumerate(paths):
            chains[Path(path).parent, int(self.rows[path]["chain"])].append(number)
        lists = list(chains.values())
        return np.transpose(lists) if len(set(map(len, lists))) == 1 else np.concatenate(lists)[:, None]

    def save(self) -> None:
        if not self.rows:
            return
        progress, paths = self.progress, sorted(self.rows, key=_in_counting_order)
        progress.state = {name: np.array([self.rows[path][name] for path in paths]) for name in self.rows[paths[0]]}
        order = self._arrangement(paths)
        progress.samples, progress.configuration["chains"] = order.shape
        progress.tail = {name: values[order] for name, values in progress.state.items() if "/" in name}
        progress.tail |= {"measurements/sample": np.arange(1, len(order) + 1), "files": progress.state["path"][order]}
        progress.constants = {"measurements/flow_times": np.array(progress.configuration["measure"]["flow"]["times"])}
        write_fieldless_checkpoint(self.directory, progress)
        self.saved = time.monotonic()


def measure_into(
    paths: Paths,
    output: Path | str,
    stream: str = "measured",
    device: DeviceName = "auto",
    reporter: Reporter | None = None,
    **wished: Any,
) -> Ensemble:
    """Measures those files that the stream does not have yet, and returns the ensemble. Collective over the job.

    `wished` are the fields of `Wishes`. On SIGINT, SIGTERM or SIGUSR1 it saves its work and raises `Stopped`.
    """
    ranks, wishes, stopper = world(), Wishes(**wished), Stopper()
    named = load_config(
        {"model": {"kind": "su3", "lattice": [4] * 4, "beta": 0}, "streams": {stream: {"samples": 0}}}, output=output
    )
    directory, reporter = named.output, reporter if reporter and ranks.leads else Reporter()
    if wishes.rho is not None:
        raise InputError("--rho: an ensemble holds physical fields' observables only; leave out --rho or --output")
    with ranks.all_or_none(), ExitStack() as held:
        held.enter_context(stopper.listening())
        chosen = open_device(device, ranks)
        catalogue: _Catalogue | None = None  # the leader's

        def prepare() -> list[FieldFile]:
            nonlocal catalogue
            files = list({_identity(file)[0]: file for file in wishes.open(paths)}.values())
            if not files:
                raise InputError("name at least one file to measure")
            existing_ancestor(directory)
            _Catalogue(directory / stream, files, wishes)  # refuses before anything is written
            held.enter_context(sole_writer(directory))
            catalogue = kept = _Catalogue(directory / stream, files, wishes)
            kept.progress.provenance.append(provenance(chosen) | {"ranks": ranks.size})
            held.callback(publish_ensemble, directory, {"provenance": json.dumps(provenance(chosen))})
            held.callback(kept.save)
            return [file for file in files if not kept.has(file)]

        files = ranks.ask_leader(prepare)
        reporter.note(stream, f"{len(files)} files to measure")
        for done, (file, observed) in enumerate(observe_files(files, wishes, chosen, ranks), 1):
            if catalogue:
                catalogue.add(file, observed)
            reporter.advance(stream, "measure", done, len(files), {})
            if done < len(files) and not ranks.minimum(not stopper.due()):
                raise Stopped(f"stopped early; run the same command to measure the other {len(files) - done} files")
    ranks.rest_until_all_arrive()
    return Ensemble(directory)
