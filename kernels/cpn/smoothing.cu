// Cooling and the gradient flow. Compiled for the standard action.
#include "cpn/forces.cuh"

KERNEL void align_links(Thread thread, Sites sites, Field<REALS> field, Couplings couplings) {
  const Star star(field, couplings.weights(thread), sites[thread]);
  Complex g[2];
  star.link_forces(g);
  EACH_AXIS put(field, star.site, link(mu), direction(g[mu], star.links[mu]));
}

KERNEL void align_sites(Thread thread, Sites sites, Field<REALS> field, Couplings couplings) {
  const Here here = sites[thread];
  SiteForce force;
  Star(field, couplings.weights(thread), here).site_force(force);
  put_normalised(field, field, here.site, here.active() & !(force.ff < NO_FORCE), force.f);
}

// One Runge-Kutta stage: Z = keep Z + kick (velocity), then field + Z. Between stages z may leave the sphere.
KERNEL void flow_stage(Thread thread, Sites sites, Field<REALS> field, Field<REALS> moved, Field<MOMENTA> steps,
                       Couplings couplings, double keep, double kick, long last) {
  const Here here = sites[thread];
  const Site x = here.site;
  const Star star(field, couplings.weights(thread), here);
  auto advance = [&](int i, Complex velocity) {
    Complex step = real(kick) * velocity;
    if (keep != 0) step = madd(real(keep), own(steps, x, i), step);
    put(steps, x, i, step);
    return step;
  };
  Complex g[2];
  star.link_forces(g);
  const Complex turns = advance(FLAVOURS, {(conj(star.links[0]) * g[0]).im, (conj(star.links[1]) * g[1]).im});
  EACH_AXIS put(moved, x, link(mu), polished(phase(TURNS * (mu ? turns.im : turns.re)) * star.links[mu]));
  SiteForce force;
  star.site_force(force);
  EACH_FLAVOUR force.f[i] = own(field, x, i) + advance(i, madd(-force.zf, own(field, x, i), force.f[i]));
  if (last) {
    put_normalised(moved, field, x, here.active(), force.f);
  } else {
    EACH_FLAVOUR put(moved, x, i, force.f[i]);
  }
}
