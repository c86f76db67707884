import base64
import json
import re
from html.parser import HTMLParser
from pathlib import Path

import h5py
import matplotlib
import numpy as np
import pytest
from scipy.signal import lfilter

import hpcmc
from hpcmc.analysis.report import chains, charge, evolutions, flow, ladder, page, report
from hpcmc.analysis.report.costs import cost_of_charge
from hpcmc.analysis.report.drawing import POINTS, thinned
from hpcmc.analysis.report.stream import Stream
from hpcmc.analysis.wording import result_rows
from hpcmc.ensemble.config import StreamConfig
from hpcmc.storage.ensemble import Ensemble

CPN = {"kind": "cpn", "n": 3, "lattice": [8, 8], "beta": 0.6}
SU3 = {"kind": "su3", "lattice": [8, 8, 8, 8], "beta": 6.0}
DRIVEN = {"kind": "nonequilibrium", "defect": [2], "steps": 4, "relax": 1, "region": "all"}
SECONDS = 50.0


def noise(*shape, seed=1):
    return np.random.default_rng(seed).normal(size=shape)


def configured(samples, chains=1, model=CPN, **keys):
    given = {"model": model, "measure": {"every": 1}, "samples": samples, "chains": chains} | keys
    return StreamConfig.model_validate(given).model_dump(mode="json")


def cpn(q, work=None, **keys):
    """The configuration and columns of a stream with this (samples, chains) charge."""
    energy = 1 + 0.01 * noise(*q.shape, seed=2)
    columns = {"history/energy": energy, "measurements/sample": np.arange(1, len(q) + 1), "measurements/q": q}
    columns |= {"measurements/chi_m": 3 * energy, "measurements/g_lowest": energy**2}
    if work is not None:
        columns |= {"history/work": work, "measurements/work": work, "evolution/work": work[..., None]}
        columns |= {"evolution/protocol": np.linspace(0, 1, 5)[:: -1 if keys["scheme"].get("direction") else 1]}
    return configured(*q.shape, **keys), columns


def stored(directory, **streams):
    directory.mkdir(exist_ok=True)
    with h5py.File(directory / "ensemble.h5", "w") as file:
        for name, (configuration, columns) in streams.items():
            group = file.create_group(f"streams/{name}")
            group.attrs.update(configuration=json.dumps(configuration), samples=configuration.get("samples", 0))
            group.attrs.update(seconds=SECONDS, measuring_seconds=0.0)
            group.update(columns)
    return directory


def first_stream(directory, discard=0, **streams):
    ensemble, name = Ensemble(stored(directory, **streams)), next(iter(streams))
    results = hpcmc.analyze(ensemble, discard)[name]
    return Stream(name, ensemble.streams[name], results, discard, ensemble.streams.values())


def tilted(rows=4000):
    """Charges of variance 4, which their weights bring down to 3."""
    q = np.rint(2 * noise(rows, 2))
    return cpn(q, work=q**2 / 24, scheme=DRIVEN)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text("utf-8"))
        self.images = [attributes for tag, attributes in self.tags if tag == "img"]
        self.titles = [image["alt"] for image in self.images]

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data


def test_a_real_run_gets_its_results_and_plots_in_one_closed_page(tmp_path):
    streams = {
        "plain": {"samples": 40},
        "tempered": {"samples": 40, "scheme": {"kind": "parallel_tempering", "defect": [2], "replicas": 4}},
        "driven": {"samples": 20, "scheme": DRIVEN},
    }
    streams = {name: keys | {"thermalize": 5} for name, keys in streams.items()}
    hpcmc.run({"output": tmp_path, "seed": 1, "model": CPN, "measure": {"every": 1}, "streams": streams})
    (tmp_path / "ensemble.h5").unlink()  # as while it runs
    assert report([tmp_path], discard=3) == tmp_path / "report.html"
    found = Page(tmp_path / "report.html")
    for results in hpcmc.analyze(tmp_path, 3).values():
        assert all(cell in found.text for row in result_rows(results) for cell in row)
    assert found.titles.count("History") == found.titles.count("Charge histogram") == 3
    assert {"Autocorrelation", "Swap rates", "Replica walks", "Charge, walker by walker", "Work"} < set(found.titles)
    assert not {"script", "link", "iframe"} & {tag for tag, _ in found.tags}
    addresses = [value for _, each in found.tags for key, value in each.items() if key in ("src", "href")]
    assert all(address.startswith(("data:", "#")) for address in addresses)


@pytest.mark.parametrize("repeats", [1, 8])
def test_a_charge_costs_the_samples_between_independent_ones(tmp_path, repeats):
    q = np.repeat(np.rint(2 * noise(4000, 2)), repeats, axis=0)
    cost = cost_of_charge(first_stream(tmp_path, a=cpn(q, update={"overrelaxation": 2})))
    assert cost.independent == pytest.approx(8000, rel=0.15)
    assert cost.seconds == pytest.approx(SECONDS / cost.independent)
    assert cost.sweeps == pytest.approx(3 * q.size / cost.independent)


def test_evolutions_count_by_their_weights(tmp_path):
    stream = first_stream(tmp_path, a=tilted())
    bars = charge.histogram(stream).figure.axes[0].patches
    q, shares = np.array([(bar.get_center()[0], bar.get_height()) for bar in bars]).T
    assert shares.sum() == pytest.approx(1)
    assert q**2 @ shares == pytest.approx(3, abs=0.2)
    assert q**2 @ shares == pytest.approx(stream.estimate("q2").value)
    variance = q**4 @ shares - (q**2 @ shares) ** 2
    assert cost_of_charge(stream).independent == pytest.approx(variance / stream.estimate("q2").error ** 2)
    assert [axes.get_ylabel() for axes in chains.histories(stream).figure.axes] == ["work"]


def test_a_reverse_stream_shows_only_its_work_beside_the_forward_one(tmp_path):
    q = np.rint(2 * noise(500, 2))
    reverse = cpn(q, work=-4.5 + noise(500, 2, seed=3), scheme=DRIVEN | {"direction": "reverse"})
    stranger = cpn(q, work=50 + noise(500, 2), scheme=DRIVEN, update={"overrelaxation": 1})
    forward = cpn(q, work=5.5 + noise(500, 2), scheme=DRIVEN)
    stream = first_stream(tmp_path, reverse=reverse, another=stranger, forward=forward)
    assert [plot.title for draw in page.PLOTS if (plot := draw(stream))] == ["History", "Work"]
    assert "away from the target" in cost_of_charge(stream).note
    steps = [patch.get_data() for patch in evolutions.work_distribution(stream).figure.axes[0].patches]
    means = [np.average((edges[1:] + edges[:-1]) / 2, weights=values) for values, edges, _ in steps]
    assert means == pytest.approx([-4.5, -5.5], abs=0.15)


def test_frozen_walkers_get_words_for_a_cost_and_one_colour_each(tmp_path):
    walkers = np.argsort(noise(400, 1, 3), axis=-1)
    configuration, columns = cpn(walkers[..., 0] - 1.0, scheme={"kind": "parallel_tempering", "replicas": 3})
    columns |= {"measurements/walker": walkers[..., 0], "history/round_trips": np.zeros((400, 1))}
    columns |= {"rungs/walker": walkers, "rungs/ladder": [1, 0.5, 0], "rungs/energy": noise(400, 1, 3)}
    stream = first_stream(tmp_path, a=(configuration, columns | {"rungs/swapped": noise(400, 1, 2) > 0}))
    cost = cost_of_charge(stream)
    assert "frozen" in cost.note and cost.seconds is cost.sweeps is cost.independent is None
    assert "frozen" in charge.histogram(stream).caption
    image = charge.by_walker(stream).figure.axes[0].images[0].get_array()
    assert [set(row.compressed()) for row in image] == [{-1}, {0}, {1}]
    samples, rungs = ladder.walks(stream).figure.axes[0].lines[0].get_data()
    assert len(samples) == 400 and not walkers[samples - 1, 0, rungs].any()


def test_autocorrelations_count_samples_and_leave_out_the_discarded(tmp_path):
    q = lfilter([1], [1, -0.8], noise(20000, 1), axis=0)
    q[:100] = 500
    configuration, columns = cpn(q, measure={"every": 5})
    columns |= {"measurements/sample": 5 * np.arange(1, len(q) + 1), "history/energy": noise(5 * len(q), 1)}
    plot = chains.autocorrelations(first_stream(tmp_path, 500, a=(configuration, columns)))
    lags, rho = next(line for line in plot.figure.axes[0].lines if line.get_label() == "Q").get_data()
    assert rho[:6] == pytest.approx(0.8 ** (lags[:6] / 5), abs=0.03)


def test_the_flow_curve_meets_t0_and_the_master_field_decays(tmp_path):
    times = np.array([0.5, 1, 1.5, 2.5, 3])
    blocks = lfilter([1], [1, -0.7], noise(64, 1, 5, 4, 4, 4, 4), axis=0)
    measured = {"sample": np.arange(1, 65), "flow_times": times, "q": noise(64, 1, 5)}
    measured |= {"e_clover": 0.15 / times * (1 + 0.001 * noise(64, 1, 1)), "e_blocks": blocks, "q_blocks": blocks}
    columns = {f"measurements/{name}": rows for name, rows in measured.items()} | {"history/plaquette": noise(64, 1)}
    stream = first_stream(tmp_path, a=(configured(64, model=SU3), columns))
    curve, t0, level = flow.flow_curve(stream).figure.axes[0].lines
    assert np.asarray(curve.get_ydata(), float) == pytest.approx(0.15 * times, rel=1e-3)
    assert (t0.get_xdata()[0], level.get_ydata()[0]) == pytest.approx((2, 0.3), rel=1e-3)
    lags, rho = np.array(chains.master_field(stream).figure.axes[0].lines[0].get_data(), float)
    assert rho == pytest.approx(0.7**lags, abs=0.05)


def test_the_pressure_is_drawn_against_the_temperature(tmp_path):
    def evolved(lattice, work):
        scheme = {"kind": "nonequilibrium", "parameter": "beta", "prior": 5.8, "steps": 2}
        work = np.array([work, 2 * work]) + 0.1 * noise(64, 1, 2)
        columns = {"history/plaquette": noise(64, 1), "history/work": work[..., -1], "evolution/work": work}
        columns |= {"evolution/protocol": [5.8, 5.9, 6.0], "evolution/marks": [1, 2]}
        return configured(64, model=SU3 | {"lattice": lattice}, scheme=scheme), columns

    stream = first_stream(tmp_path, hot=evolved([8, 8, 8, 4], 8), cold=evolved([8, 8, 8, 8], 32))
    x, y = np.array(evolutions.pressure(stream).figure.axes[0].lines[0].get_data(), float)
    assert y == pytest.approx([1, 2], abs=0.01)
    assert x[-1] == pytest.approx(5.37 / 4, rel=0.01)  # r0/a at beta = 6


def test_users_text_stays_text_whatever_their_matplotlibrc(tmp_path):
    name = r"<img src=x> $\nope$ & {{ 7 }} 格"
    q = np.rint(2 * noise(12, 2))
    reverse = cpn(q, work=noise(12, 2), scheme=DRIVEN | {"direction": "reverse"}, start="<b>.h5")
    run = stored(tmp_path / "<b>run", **{name: reverse, "forward": cpn(q, work=noise(12, 2), scheme=DRIVEN)})
    with matplotlib.rc_context({"text.usetex": True}):
        found = Page(report(run))
        assert matplotlib.rcParams["text.usetex"]
    assert f"With stream {name}." in found.text and str(run) in found.text
    assert "b" not in {tag for tag, _ in found.tags}
    for image in found.images:
        assert b"nope" not in base64.b64decode(image["src"].removeprefix("data:image/svg+xml;base64,"))


def test_streams_with_little_or_broken_data_say_so(tmp_path):
    broken = cpn(np.full((20, 1), np.nan))
    streams = {
        "empty": (configured(100), {"measurements/flow_times": [0.5]}),
        "unmeasured": (configured(100, measure=None), {"history/energy": np.ones((1, 1))}),
        "broken": (broken[0], broken[1] | {"history/energy": np.full((20, 1), np.inf)}),
    }
    found = Page(report([stored(tmp_path, **streams)]))
    for words in ("no samples yet", "no smoothed charge", "not finite", "1 of 100 samples"):
        assert words in found.text
    assert set(found.titles) == {"History"}
    assert "all samples are discarded" in Page(report([stored(tmp_path, a=tilted(30))], discard=30)).text


def test_a_stream_of_stored_fields_has_no_update_and_no_cost(tmp_path):
    configuration, columns = cpn(np.rint(2 * noise(400, 1)))
    measured = {key: configuration[key] for key in ("model", "measure", "chains")} | {"scheme": {"kind": "measured"}}
    found = Page(report([stored(tmp_path, a=(measured, columns))]))
    assert "its cost was not recorded" in found.text and "Charge histogram" in found.titles


def test_long_histories_are_thinned_and_keep_their_spikes(tmp_path):
    values = noise(10**6)
    values[123457], values[765431] = 40, -40
    x, y = thinned(np.arange(len(values)), values)
    assert len(x) <= POINTS + 2 and {123457, 765431} < set(x) and np.array_equal(values[x], y)
    assert report([stored(tmp_path, a=cpn(np.rint(2 * noise(50000, 1))))]).stat().st_size < 150_000


def test_several_runs_share_a_page_in_the_first(tmp_path):
    first, second = (stored(tmp_path / name, same=(configured(1), {})) for name in ("first", "second"))
    path = report([first / "ensemble.h5", second, second / ".." / "second"])
    assert path == first / "report.html"
    assert re.findall(r'<section id="(stream-\d)"', path.read_text("utf-8")) == ["stream-1", "stream-2"]


def test_bad_input_is_refused_and_harms_no_file(tmp_path, monkeypatch):
    run = stored(tmp_path / "run", a=(configured(1), {}))
    before = report([run]).read_bytes()
    for arguments, words in [
        (([],), "at least one"),
        (([run, tmp_path / "missing"],), "does not exist"),
        (([run, tmp_path],), "holds no run"),
        (([run], None, -1), "--discard"),
        (([run], tmp_path), "is no report"),
        (([run], run / "ensemble.h5"), "is no report"),
        (([run], tmp_path / "missing" / "a.html"), "is no directory"),
    ]:
        with pytest.raises(hpcmc.InputError, match=words):
            report(*arguments)

    def fill_the_disk(path, *_):
        path.write_bytes(b"half")
        raise OSError(28, "full")

    monkeypatch.setattr(Path, "write_text", fill_the_disk)
    with pytest.raises(hpcmc.HpcmcError, match=r"cannot write .*report\.html"):
        report([run])
    assert (run / "report.html").read_bytes() == before
    assert sorted(path.name for path in run.iterdir()) == ["ensemble.h5", "report.html"]
