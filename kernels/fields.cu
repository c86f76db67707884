// Operations on whole fields of any kind.
#include "lattice.cuh"

// Sums a density over time slices, `parts` threads to a slice. Each term is split into three limbs,
// multiples of 2^-18, 2^-45 and 2^-72. Sums of these are exact, so their order does not matter.
KERNEL void sum_slices(Thread thread, Field<DENSITIES> density, long group_stride, long first_site, long slice_stride,
                       long slices, long parts, double* sums) {
  long slice = thread.item / parts, part = thread.item % parts;
  Site start = thread.group * group_stride + first_site + slice * slice_stride;
  Real* out = (Real*)sums + ((thread.group * slices + slice) * parts + part) * DENSITIES * 3;
  for (int k = 0; k < DENSITIES; k++) {
    Real limbs[3] = {};
    for (Site site = part * LANES; site < slice_stride; site += parts * LANES) {
      Real rest = density.at(start + site, k);
      double rounder = 0x1.8p34;
      UNROLL for (int limb = 0; limb < 3; limb++, rounder *= 0x1p-27) {
        Real rounded = (rest + rounder) - rounder;
        limbs[limb] += rounded, rest -= rounded;
      }
    }
    UNROLL for (int limb = 0; limb < 3; limb++) out[3 * k + limb] = limbs[limb];
  }
}

// Copies the chains for which `chosen` is not zero, ghosts included. An item is a stored site.
KERNEL void copy_chains(Thread thread, const double* chosen, long stored, long components, const double* source,
                        double* target) {
  Mask wanted = ((const Real*)chosen)[thread.group] != 0.;
  if (!any(wanted)) return;
  long place = thread.group * stored + thread.item, start = place / BLOCK * components * BLOCK + place % BLOCK;
  const Real* from = (const Real*)source + start;
  Real* to = (Real*)target + start;
  for (int k = 0; k < components; k++) to[k * BLOCK] = select(wanted, from[k * BLOCK], to[k * BLOCK]);
}
