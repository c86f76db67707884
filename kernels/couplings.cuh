// Each chain's couplings, and the one weight function behind defects and open boundaries.
#include "lattice.cuh"

// A loop's weight is the product of its links' factors, times `sheet` if it is purely spatial.
struct Weights {
  Field<2> marks;  // is the site's time link cut?; the weight of its slice
  Real cut;

  INLINE Real link(Site site, int axis) const {
    return WEIGHTED && axis == TIME ? select(marks(site, 0) != 0., cut, 1.) : real(1.);
  }
  INLINE Real sheet(Site site) const { return WEIGHTED ? marks(site, 1) : real(1.); }
};

struct Couplings {
  const Real* values;  // beta and the factor of cut links, for each group
  Field<2> marks;

  INLINE Real beta(Thread thread) const { return values[2 * thread.group]; }
  INLINE Weights weights(Thread thread) const { return {marks, values[2 * thread.group + 1]}; }
};
