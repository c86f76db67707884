// Global sums.
#include "lattice.cuh"

// Each term is split into three limbs, multiples of 2^-18, 2^-45 and 2^-72.
// Sums of these are exact, so their order does not matter.
struct ExactSums {
  Real limbs[DENSITIES][3] = {};

  INLINE void add(Field<DENSITIES> density, Site site, Mask counted) {
    UNROLL for (int k = 0; k < DENSITIES; k++) {
      Real rest = select(counted, density.at(site, k), 0.);
      double rounder = 0x1.8p34;
      UNROLL for (int limb = 0; limb < 3; limb++, rounder *= 0x1p-27) {
        Real rounded = (rest + rounder) - rounder;
        limbs[k][limb] += rounded, rest -= rounded;
      }
    }
  }
};

// Sums a density over each time slice, `parts` threads to a slice.
KERNEL void sum_slices(Thread thread, Field<DENSITIES> density, long group_stride, long first_site, long slice_stride,
                       long slices, long parts, double* sums) {
  long slice = thread.item / parts, part = thread.item % parts;
  Site start = thread.group * group_stride + first_site + slice * slice_stride;
  ExactSums sum;
  for (Site site = part * LANES; site < slice_stride; site += parts * LANES) sum.add(density, start + site, lanes_in(~0ul));
  ((ExactSums*)sums)[thread.group * slices * parts + thread.item] = sum;
}

// Sums a density over a list of `count` sites, `parts` threads to a group.
KERNEL void sum_sites(Thread thread, Sites sites, Field<DENSITIES> density, long count, long parts, double* sums) {
  ExactSums sum;
  for (long item = thread.item; item < count; item += parts) {
    const Here here = sites[{item, thread.group}];
    sum.add(density, here.site, here.active());
  }
  ((ExactSums*)sums)[thread.group * parts + thread.item] = sum;
}
