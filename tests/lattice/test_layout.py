import math

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from hpcmc.errors import InputError
from hpcmc.lattice import Decomposition, Lattice, Part
from hpcmc.lattice.colouring import distance_two_labels, parity
from hpcmc.lattice.decomposition import best_grid, grids
from hpcmc.lattice.halo import Pattern, routes
from hpcmc.lattice.layout import Layout, choose_folds
from hpcmc.lattice.pieces import cells_of, regions, site_numbers
from tests.support.fields import EXTENTS, set_components

extents = st.lists(st.sampled_from([4, 6, 8, 10, 12]), min_size=2, max_size=4).map(tuple)
widths = st.sampled_from([(1, 32), (2, 1), (4, 1), (8, 1)])


@given(extents, st.sampled_from([2, 3, 4, 6, 8]), st.integers(1, 3), widths, st.integers(1, 2), st.data())
def test_routes_bring_every_ghost_the_site_that_it_stands_for(extents, ranks, chains, width, depth, data):
    assume(best_grid(extents, ranks))
    grid = data.draw(st.sampled_from(list(grids(extents, ranks))))
    blocks = [Decomposition(extents, grid, rank) for rank in range(ranks)]
    folds = choose_folds(blocks[0], depth, chains, width[0], [])
    layouts = [Layout(block, depth, chains, folds, *width) for block in blocks]
    fields = [np.full(math.prod(layout.field_shape(1)), -1) for layout in layouts]
    for layout, field in zip(layouts, fields, strict=True):
        for chain in range(chains):
            for region in regions(layout.decomposition):
                field[cells_of(layout, chain, region)] = site_numbers(region, extents[::-1]) * chains + chain
    for colour in (0, 1):
        tables = [routes(layout, Pattern(1, (Part(0, 1),), depth, parity(extents), colour)) for layout in layouts]
        for rank, (_, receives) in enumerate(tables):
            for peer, addresses in receives.items():
                fields[rank][addresses] = fields[peer][tables[peer][0][rank]]
    for layout, field in zip(layouts, fields, strict=True):
        positions, local, shares = zip(*map(layout.axis_slots, layout.axes), strict=True)
        outside = sum(np.ix_(*((x < 0) + 0 + (x >= n) for x, n in zip(positions, layout.piece, strict=True))))
        at = np.ix_(*(x + start for x, start in zip(local, layout.decomposition.origin, strict=True)))
        expected = np.ravel_multi_index(at[::-1], extents[::-1], mode="wrap") * chains + chains - 1
        assert (field[sum(np.ix_(*shares)) + layout.chain_cells(chains - 1)] == expected)[outside <= 2].all()


@given(st.integers(2, 200), st.sampled_from([3, 4]))
def test_labels_differ_within_a_distance_of_two(half, period):
    labels = np.array(distance_two_labels(2 * half, period))
    assert len(labels) == 2 * half and labels.max() < 4
    assert (labels != np.roll(labels, 1)).all() and (labels != np.roll(labels, 2)).all()


@pytest.mark.parametrize(
    ("lattice", "chains", "folds"),
    [((16,) * 4, 1, (2, 2, 2, 1)), ((16,) * 4, 8, (1,) * 4), ((12, 10, 8, 14), 1, (2, 1, 4, 1))],
)
def test_chains_fill_lanes_first_and_folds_keep_colours_alike(lattice, chains, folds):
    assert choose_folds(Decomposition(lattice, (1,) * 4), 1, chains, 8, [parity(lattice)]) == folds


def test_the_default_grid_has_the_least_surface():
    assert best_grid((16, 16, 16, 32), 2) == (1, 1, 1, 2)
    assert best_grid((12, 8, 8, 8), 3) == (3, 1, 1, 1)
    assert best_grid((8, 8, 8, 8), 3) is None


def test_a_block_too_large_to_index_is_refused(device):
    with pytest.raises(InputError, match="more ranks"):
        Lattice((256,) * 4, device)


@pytest.mark.parametrize("chains", [1, 3, 8])
def test_sums_are_exact(device, chains):
    lattice, rng = Lattice(EXTENTS, device, chains), np.random.default_rng(0)
    shape = (chains, *EXTENTS[::-1], 2)
    terms = rng.normal(size=shape) * 10 ** rng.uniform(-4, 4, shape)
    set_components(lattice, lattice.sums.density, terms)
    exact = np.apply_along_axis(math.fsum, -1, np.moveaxis(terms, -1, 0).reshape(2, chains, EXTENTS[-1], -1))
    np.testing.assert_allclose(lattice.sums.over_slices(), exact, rtol=2.3e-16, atol=0)
    totals = np.apply_along_axis(math.fsum, -1, np.moveaxis(terms, -1, 0).reshape(2, chains, -1))
    np.testing.assert_allclose(lattice.sums.over(lattice.sites()[1]), totals, rtol=2.3e-16, atol=0)
