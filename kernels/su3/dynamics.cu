// Molecular dynamics and the gradient flow: both push momenta with the force, then links with the momenta.
#include "su3/paths.cuh"

// One pass over memory: P = keep P - F(U), then V = exp(drift P) U unless drift is zero.
// F = (beta / 6) TA(U C^dagger), where C counts its staples `plaquette` and `rectangle` times: c0 or c1 times the kick.
// The flow doubles it on the spatial links of an open boundary.
KERNEL void kick_drift(Thread thread, Sites sites, Field<LINKS> links, Field<LINKS> moved, Field<MOMENTA> momenta,
                       Couplings couplings, double plaquette, double rectangle, double keep, double drift,
                       long flowing, long streaming) {
  const Here here = sites[thread];
  const Weights weights = couplings.weights(thread);
  KEEP_LOOP for (int mu = 0; mu < 4; mu++) {
    prefetch(momenta, here.site + here.ahead, mu);
    Matrix c = staples(links, weights, here, mu, {plaquette, rectangle}), u = complete(load(links, here.site, mu));
    Real push = couplings.beta(thread) * ((RECTANGLES ? -1 : -plaquette) / 12);
    if (flowing && mu != TIME) push /= weights.sheet(here.site);
    Algebra p = push * twice_traceless_antihermitian(u * dagger(c));
    if (keep != 0) p = madd(real(keep), load(momenta, here.site, mu), p);
    store(momenta, here.site, mu, p);
    if (drift == 0) continue;
    const Mask moves = flowing ? push != 0. : here.active();  // a flowing chain whose step is zero waits
    store(moved, here.site, mu, choose(moves, polished(exp(real(drift) * p) * u), top(u)), streaming);
  }
}
