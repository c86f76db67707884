// The polar angle on a sphere in a field: the von Mises-Fisher distribution.
#include "random.cuh"

// Draws COUNT angles with the weights sin^(D - 2)(theta) exp(a cos theta), as cos + i sin. For D = 2 the sine has a
// random sign; otherwise it is positive. The method is Wood's (Commun. Stat. Simul. Comput. 23 (1994) 157): the cosine
// t of an even point on the sphere, boosted to (x + t) / (1 + x t). It tries until every lane of `active` has succeeded.
// Draws use the indices `slot` + 4 n and the next.
template <int D, int COUNT>
INLINE void draw_angles(Complex (&angles)[COUNT], const Real (&a)[COUNT], Mask active, const Random& random, unsigned slot) {
  Real boost[COUNT], contraction[COUNT];
  Complex even[COUNT] = {};
  Mask wanted[COUNT];
  UNROLL for (int k = 0; k < COUNT; k++) {
    Real b = (D - 1.) / fma(a[k], 2., sqrt(fma(2. * a[k], 2. * a[k], (D - 1.) * (D - 1.)))), scale = 1. / (1. + b);
    boost[k] = (1. - b) * scale, contraction[k] = 2. * sqrt(b) * scale, wanted[k] = active;
  }
  for (Mask pending = active; any(pending); slot += 4) {
    UNROLL for (int k = 0; k < COUNT; k++) {
      const Uniforms r = random.uniforms(slot + k);
      Complex trial = phase(r.first);
      if constexpr (D > 2) trial.re *= sqrt(1. - exp(log(random.uniforms(slot + 1).first) * (2. / (D - 2))));
      const Real xt = boost[k] * trial.re;
      even[k] = choose(wanted[k], trial, even[k]);
      wanted[k] = wanted[k] & ((D - 1.) * (xt / (1. + xt) - log(1. + xt)) < log(r.second));
      pending = k ? pending | wanted[k] : wanted[k];
    }
  }
  UNROLL for (int k = 0; k < COUNT; k++) {
    const Real t = even[k].re, scale = 1. / fma(boost[k], t, 1.), sine = D > 2 ? sqrt(fma(-t, t, 1.)) : even[k].im;
    angles[k] = {(boost[k] + t) * scale, contraction[k] * sine * scale};
  }
}
