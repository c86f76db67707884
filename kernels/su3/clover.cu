// The energy and charge densities of the traceless clover.
#include "su3/paths.cuh"

// 2 TA of the two leaves that share the link from x to x + SIDE mu, both circling from mu towards nu.
template <int SIDE> INLINE Algebra two_leaves(const Plane& plane) {
  Offset<0, 0> x;
  Offset<SIDE, 0> along;
  Offset<0, SIDE> out;
  Real weight = real(1.);
  Matrix ahead = complete(plane.walk(x, out, along, -out).product);
  Matrix difference = ahead - complete(plane.walk(x, -out, along, out).product);
  return twice_traceless_antihermitian(plane.link(x, along, weight) * dagger(difference));
}

// 8 F_mu_nu
INLINE Algebra clover(const Plane& plane) { return two_leaves<+1>(plane) + two_leaves<-1>(plane); }

// E = -sum_{mu < nu} tr F^2, and 4 pi^2 q = -tr(F_xy F_zt + F_zx F_yt + F_yz F_xt).
// Both are zero on the slices of open boundaries; other weights play no part.
KERNEL void energy_and_charge(Thread thread, Sites sites, Field<LINKS> links, Couplings couplings,
                              Field<DENSITIES> density) {
  const Here here = sites[thread];
  Real energy{}, charge{};
  Algebra previous{};
  KEEP_LOOP for (int n = 0; n < 6; n++) {
    int axis = n / 2;
    bool magnetic = n % 2;
    Algebra f = clover({links, Weights{}, here, magnetic ? (axis + 1) % 3 : axis, magnetic ? (axis + 2) % 3 : TIME});
    energy += inner(f, f);
    if (magnetic) charge += inner(f, previous);
    previous = f;
  }
  const Real scale = select(couplings.weights(thread).sheet(here.site) < 1., 0., 1. / 64);
  density.at(here.site, 0) = scale * energy, density.at(here.site, 1) = scale * charge * 0x1.9f02f6222c720p-6;  // 1 / 4 pi^2
}
