// Sites, their neighbours and the fields on them. Extents, folds and ghosts live in tables that
// hpcmc/lattice/layout.py builds, so one compiled kernel serves every shape.

// LANES * (place in memory) + the rotation that lines its lanes up with those of the thread's own site.
// Hops along different axes add.
using Site = int;
using Hop = int;
constexpr int TIME = DIMENSIONS - 1;

// N reals a site. BLOCK sites sit side by side, so that a warp's loads coalesce.
template <int N> struct Field {
  Real* data;
  const Word* rotations;

  // Storage, as it lies: for the thread's own site.
  INLINE Real& at(Site site, int component) const {
    unsigned place = unsigned(site) / LANES;
    return (data + long(place / BLOCK) * (N * BLOCK) + place % BLOCK)[long(component) * BLOCK];
  }
  // The value at any site.
  INLINE Real operator()(Site site, int component) const {
    return rotate(at(site, component), rotations + unsigned(site) % LANES);
  }
};

// The thread's own site.
struct Here {
  Site site;
  Hop ahead;  // to the site that this core visits next
  unsigned long entry;
  const int* places;
  const Word* numbers;

  // An entry of a site list: a coordinate for each axis in its low 48 bits, then the active lanes.
  static INLINE int row(unsigned long entry, int axis) {
    constexpr int BITS = 48 / DIMENSIONS;
    return int(entry >> BITS * axis & (1ul << BITS) - 1) * DIMENSIONS + axis;
  }
  INLINE Hop hop(int axis, int steps) const {
    const int* place = places + row(entry, axis);
    return steps ? place[steps * DIMENSIONS] - *place : 0;
  }
  INLINE Mask active() const { return lanes_in(entry >> 48); }
  // The site's position in the whole lattice, first axis fastest.
  INLINE Word number() const {
    Word sum{};
    UNROLL for (int axis = 0; axis < DIMENSIONS; axis++) sum += numbers[row(entry, axis)];
    return sum;
  }
};

// A list of sites: a colour, say, or the shell that neighbouring ranks need. It ends in a spare entry.
struct Sites {
  const unsigned long* entries;
  const int* places;
  const Word* numbers;
  long group_stride;

  INLINE Site locate(unsigned long entry) const {
    Site site = 0;
    UNROLL for (int axis = 0; axis < DIMENSIONS; axis++) site += places[Here::row(entry, axis)];
    return site;
  }
  INLINE Here operator[](Thread thread) const {
    unsigned long entry = entries[thread.item];
    Site site = locate(entry);
    return {site + thread.group * int(group_stride), locate(entries[thread.item + 1]) - site, entry, places, numbers};
  }
};
