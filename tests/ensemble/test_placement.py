import math

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from hpcmc.ensemble.config import load_config
from hpcmc.ensemble.placement import place, try_to_place
from hpcmc.errors import InputError
from tests.support.commands import configuration


def streams(lattice=(8, 8, 8, 8), **each):
    return load_config(
        configuration(lattice, top={"streams": {n: {"samples": 1, **s} for n, s in each.items()}})
    ).streams


def test_ranks_go_to_streams_by_cost_then_to_chains_then_to_the_lattice():
    teams = place(streams(a={"chains": 3}, b={}), {"a": 3.0, "b": 1.0}, 8)
    assert [team.ranks for team in teams] == [range(6), range(6, 8)]
    assert [(shape.groups, shape.grid) for team in teams for shape in team.shapes.values()] == [
        (3, (1, 1, 1, 2)),
        (1, (1, 1, 1, 2)),
    ]


def test_with_too_few_ranks_streams_take_turns():
    teams = place(streams(a={}, b={}, c={}), {"a": 1.0, "b": 2.0, "c": 1.0}, 2)
    assert [list(team.shapes) for team in teams] == [["a", "c"], ["b"]]


def test_a_finished_stream_gives_up_its_ranks_if_the_others_can_use_them():
    config, costs = streams(a={}, b={}), {"a": 1.0, "b": 0.0}
    assert [list(team.shapes) for team in place(config, costs, 2)] == [["a"]]
    assert [len(team.ranks) for team in place(config, costs, 3)] == [2, 1]


def test_ranks_that_cannot_be_placed_are_refused_with_counts_that_can():
    with pytest.raises(InputError, match=r"model\.lattice: 3 ranks.*2 or 4 ranks"):
        place(streams(a={}), {"a": 1.0}, 3)
    with pytest.raises(InputError, match=r"streams\.a\.grid.*run on 4 ranks"):
        place(streams(a={"grid": [1, 1, 2, 2]}), {"a": 1.0}, 2)


def test_a_large_job():
    (team,) = place(streams((128, 128, 128, 288), a={}), {"a": 1.0}, 4096)
    assert sorted(team.shapes["a"].grid) == [4, 8, 8, 16]


@given(st.lists(st.tuples(st.integers(1, 5), st.floats(0.1, 10)), min_size=1, max_size=4), st.integers(1, 40))
def test_every_rank_and_every_stream_is_placed_once(wishes, ranks):
    config = streams((4, 6, 8, 12), **{f"s{n}": {"chains": chains} for n, (chains, _) in enumerate(wishes)})
    teams = try_to_place(config, {f"s{n}": cost for n, (_, cost) in enumerate(wishes)}, ranks)
    assume(teams)
    assert [rank for team in teams for rank in team.ranks] == list(range(ranks))
    assert sorted(name for team in teams for name in team.shapes) == list(config)
    for team in teams:
        for name, shape in team.shapes.items():
            assert shape.groups * math.prod(shape.grid) == len(team.ranks) and shape.groups <= config[name].chains
