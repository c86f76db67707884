#include "lattice.cuh"

// Copies the chains for which `chosen` is not zero.
KERNEL void copy_chains(Thread thread, Sites sites, Field<REALS> source, Field<REALS> target, const double* chosen) {
  const Mask chains = ((const Real*)chosen)[thread.group] != 0.;
  if (!any(chains)) return;
  const Here here = sites[thread];
  const Mask wanted = chains & here.active();
  for (int k = 0; k < REALS; k++) target.at(here.site, k) = select(wanted, source.at(here.site, k), target.at(here.site, k));
}
