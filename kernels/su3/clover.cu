// The energy and charge densities of the traceless clover.
#include "su3/paths.cuh"

constexpr double OVER_FOUR_PI_SQUARED = 0x1.9f02f6222c720p-6;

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

// The planes xt, yz, yt, zx, zt, xy. Only the products of paths are used, not their weights.
INLINE Plane dual_pairs(Field<LINKS> links, const Weights& weights, const Here& here, int n) {
  const int axis = n / 2;
  return {links, weights, here, n % 2 ? (axis + 1) % 3 : axis, n % 2 ? (axis + 2) % 3 : TIME};
}

// E = -sum_{mu < nu} tr F^2, and 4 pi^2 q = -tr(F_xy F_zt + F_zx F_yt + F_yz F_xt).
// Both are zero on the slices of open boundaries.
KERNEL void energy_and_charge(Thread thread, Sites sites, Field<LINKS> links, Couplings couplings,
                              Field<DENSITIES> density) {
  const Here here = sites[thread];
  Real energy{}, charge{};
  Algebra previous{};
  KEEP_LOOP for (int n = 0; n < 6; n++) {
    const Algebra f = clover(dual_pairs(links, couplings.weights(thread), here, n));
    energy += inner(f, f);
    if (n % 2) charge += inner(f, previous);
    previous = f;
  }
  const Real scale = select(couplings.weights(thread).sheet(here.site) < 1., 0., 1. / 64);
  density.at(here.site, 0) = scale * energy, density.at(here.site, 1) = scale * charge * OVER_FOUR_PI_SQUARED;
}

// 2 TA of the two rectangles in a quadrant that have a corner at x. `a` and `b` turn as mu and nu do.
template <class A, class B> INLINE Algebra two_rectangles(const Plane& plane, A a, B b) {
  Offset<0, 0> x;
  const auto long_one = plane.walk(x, a, a, b, -a, -a, -b), tall_one = plane.walk(x, a, b, b, -a, -b, -b);
  return twice_traceless_antihermitian(complete(long_one.product) + complete(tall_one.product));
}

// The charge density of F = 5/3 (the clover) - 2/3 (the clover of rectangles), which has no error of order a^2.
KERNEL void improved_charge(Thread thread, Sites sites, Field<LINKS> links, Couplings couplings,
                            Field<DENSITIES> density) {
  const Here here = sites[thread];
  Offset<1, 0> mu;
  Offset<0, 1> nu;
  Real charge{};
  Algebra previous{};
  KEEP_LOOP for (int n = 0; n < 6; n++) {
    const Plane plane = dual_pairs(links, couplings.weights(thread), here, n);
    const Algebra rectangles = two_rectangles(plane, mu, nu) + two_rectangles(plane, nu, -mu) +
                               two_rectangles(plane, -mu, -nu) + two_rectangles(plane, -nu, mu);
    const Algebra f = madd(real(5. / 24), clover(plane), real(-1. / 48) * rectangles);
    if (n % 2) charge += inner(f, previous);
    previous = f;
  }
  density.at(here.site, 0) = charge * OVER_FOUR_PI_SQUARED;
}
