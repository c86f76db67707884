// Fields made from nothing: starts and momenta.
#include "random.cuh"
#include "su3/links.cuh"

KERNEL void cold_start(Thread thread, Sites sites, Field<LINKS> links) {
  for (int mu = 0; mu < 4; mu++) store(links, sites[thread].site, mu, identity());
}

// Links from the Haar measure.
KERNEL void hot_start(Thread thread, Sites sites, Field<LINKS> links, Key key) {
  const Here here = sites[thread];
  const Random random = key.at(thread, here);
  KEEP_LOOP for (int mu = 0; mu < 4; mu++) {
    Special u;
    EACH_ENTRY(2) u.e[i][j] = random.normals(6 * mu + 3 * i + j);
    store(links, here.site, mu, polished(unitarized(u)));
  }
}

// Momenta with the weight exp(tr P^2).
KERNEL void draw_momenta(Thread thread, Sites sites, Field<MOMENTA> momenta, Key key) {
  const Here here = sites[thread];
  const Random random = key.at(thread, here);
  KEEP_LOOP for (int mu = 0; mu < 4; mu++) {
    Complex g[4];
    UNROLL for (int k = 0; k < 4; k++) g[k] = real(.5) * random.normals(4 * mu + k);
    Real hypercharge = g[3].im * 0x1.279a74590331cp-1;  // 1/sqrt(3)
    store(momenta, here.site, mu,
          {{g[0].re, g[0].im, g[1].re, g[1].im, g[2].re, g[2].im, hypercharge + g[3].re, hypercharge - g[3].re}});
  }
}

// -tr P^2
KERNEL void kinetic_energy(Thread thread, Sites sites, Field<MOMENTA> momenta, Field<DENSITIES> density) {
  const Site site = sites[thread].site;
  Real sum{};
  for (int mu = 0; mu < 4; mu++) {
    Algebra p = load(momenta, site, mu);
    sum += inner(p, p);
  }
  density.at(site, 0) = sum;
}
