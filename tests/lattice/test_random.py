import numpy as np
from scipy import stats

from hpcmc.lattice import Key, Lattice
from tests.reference.philox import philox, uniforms
from tests.support.fields import EXTENTS, PROBES, components, set_components


def draws(lattice, key):
    field = lattice.field(12)
    lattice.launch(lattice.kernels(PROBES).uniforms, field, lattice.key(key))
    return lattice.device.download(field.array.data) if lattice.ranks.size > 1 else components(lattice, field)


def test_the_reference_has_random123s_known_answers():
    assert philox((0, 0, 0, 0), (0, 0)) == (0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8)
    counter, key = (0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344), (0xA4093822, 0x299F31D0)
    assert philox(counter, key) == (0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1)


def test_a_draw_is_philox_of_key_site_and_index(device):
    key = Key.seeded(3, "name", [4, 5, 6]).at("sample", 9)
    drawn, (path, tag) = draws(Lattice(EXTENTS, device, chains=3), key).reshape(3, -1, 6, 2), key.words()
    for chain, site, index in [(0, 0, 0), (1, 1234, 3), (2, 1919, 5)]:
        assert drawn[chain, site, index].tolist() == uniforms(int(key.chains[chain]) ^ path, tag, site, index)


def test_a_block_beyond_site_two_to_the_32_has_numbers_of_its_own(device):
    class LastRank:
        size, rank = 256**4, 256**4 - 1

    key, lattice = Key.seeded(1), Lattice((1024,) * 4, device, ranks=LastRank(), grid=(256,) * 4)
    path, tag = key.words()
    drawn = draws(lattice, key)
    assert uniforms(int(key.chains[0]) ^ path, tag, 2**40 - 1, 0)[0] in drawn
    assert uniforms(int(key.chains[0]) ^ path, tag, 2**32 - 1, 0)[0] not in drawn


def test_no_draw_repeats_across_sites_chains_streams_seeds_steps_or_purposes(device):
    lattice, root = Lattice(EXTENTS, device, chains=2), Key.seeded(1, "a", [0, 1])
    keys = [root, Key.seeded(2, "a", [0, 1]), Key.seeded(1, "b", [0, 1]), Key.seeded(1, "a", [2, 3])]
    keys += [root.at(*path) for path in [("sample", 1), ("sample", 2), ("thermalize", 1), (1, 12), (11, 2)]]
    numbers = np.concatenate([draws(lattice, key).ravel() for key in keys] + [key.uniform() for key in keys])
    assert len(np.unique(numbers)) == len(numbers)
    assert stats.kstest(numbers, "uniform").pvalue > 0.001


def test_decisions_are_uniform():
    key = Key.seeded(1, chains=range(100))
    assert stats.kstest(np.concatenate([key.at(n).uniform() for n in range(300)]), "uniform").pvalue > 0.001


def test_the_elementary_functions_are_accurate_to_round_off(device):
    lattice, rng = Lattice(EXTENTS, device), np.random.default_rng(0)
    x = np.concatenate(
        [np.arange(1, 17) / 8, [2.0**-53, 1 - 2.0**-53], rng.random(1000), 2 ** rng.uniform(-53, 0, 902)]
    )
    field = lattice.field(12)
    set_components(lattice, field, x.reshape(*EXTENTS[::-1], 1))
    lattice.launch(lattice.kernels(PROBES).elementary, field)
    _, log, cosine, sine, exp, arg = components(lattice, field).reshape(-1, 12).T[:6]
    np.testing.assert_allclose(exp, np.exp(-40 * x), rtol=5e-16, atol=0)
    np.testing.assert_allclose(np.exp(1j * arg), cosine + 1j * sine, rtol=0, atol=2e-15)
    np.testing.assert_allclose(log, np.log(x), rtol=5e-16, atol=0)
    np.testing.assert_allclose(cosine + 1j * sine, np.exp(2j * np.pi * (x - np.round(x))), rtol=0, atol=7e-16)
