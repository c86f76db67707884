// Wilson loops. None reaches further than one site from the thread's own.
#include "su3/paths.cuh"

// w (1 - Re tr U / 3) of the loop that two paths with the same ends enclose.
template <int A, int B> INLINE Real deficit(const Plane& plane, const Path<A, B>& p, const Path<A, B>& q) {
  return plane.sheet() * p.weight * q.weight * (3. - overlap(complete(p.product), complete(q.product))) * (1. / 3);
}

// The deficits of a site's spatial plaquettes, and of its temporal ones.
KERNEL void plaquettes(Thread thread, Sites sites, Field<LINKS> links, Couplings couplings, Field<DENSITIES> density) {
  const Here here = sites[thread];
  Offset<0, 0> x;
  Offset<1, 0> along;
  Offset<0, 1> out;
  Real sum{};
  KEEP_LOOP for (int nu = 1; nu < 4; nu++) {
    if (nu == TIME) density.at(here.site, 0) = sum, sum = Real{};
    KEEP_LOOP for (int mu = 0; mu < nu; mu++) {
      Plane plane{links, couplings.weights(thread), here, mu, nu};
      sum += deficit(plane, plane.walk(x, along, out), plane.walk(x, out, along));
    }
  }
  density.at(here.site, 1) = sum;
}

// The deficits of the twelve rectangles that a site's links cut in half.
KERNEL void rectangles(Thread thread, Sites sites, Field<LINKS> links, Couplings couplings, Field<DENSITIES> density) {
  const Here here = sites[thread];
  Offset<0, 0> x;
  Offset<1, 0> along;
  Offset<0, 1> out;
  Real sum{};
  KEEP_LOOP for (int n = 0; n < 12; n++) {
    Plane plane{links, couplings.weights(thread), here, n / 3, (n / 3 + n % 3 + 1) & 3};
    sum += deficit(plane, plane.walk(x, out, along, -out), plane.walk(x, -out, along, out));
  }
  density.at(here.site, 0) = sum;
}

// Multiplies the lines of the first slice by this rank's time links, in order, and leaves their traces / 3.
// Folded pieces of the time axis are `fold_hop` apart; the lanes of the first piece get the result.
KERNEL void extend_lines(Thread thread, Sites sites, Field<LINKS> links, long slices, long slice_hop, long folds,
                         long fold_hop, long count, long first, double* lines, Field<DENSITIES> density) {
  const Site site = sites[thread].site;
  Special* line = (Special*)lines + thread.group * count + thread.item;
  Special product = first ? identity() : *line;
  KEEP_LOOP for (int n = 0; n < folds * slices; n++)
    product = product * complete(load(links, site + n % slices * slice_hop + n / slices * fold_hop, TIME));
  *line = product;
  Matrix loop = complete(product);
  Complex trace = real(1. / 3) * (loop.e[0][0] + loop.e[1][1] + loop.e[2][2]);
  density.at(site, 0) = trace.re, density.at(site, 1) = trace.im;
}
