// SU(2) subgroups, and the heat bath on one of them.
#include "random.cuh"
#include "su3/matrix.cuh"

// The matrix ((a, b), (-conj b, conj a)): a multiple of an element of SU(2).
struct Quaternion {
  Complex a, b;
};
INLINE Quaternion operator*(Real s, Quaternion q) { return {s * q.a, s * q.b}; }
INLINE Quaternion operator*(Quaternion p, Quaternion q) {
  return {madd(-p.b, conj(q.b), p.a * q.a), madd(p.b, conj(q.a), p.a * q.b)};
}
INLINE Quaternion dagger(Quaternion q) { return {conj(q.a), -q.b}; }
INLINE Real norm2(Quaternion q) { return norm2(q.a) + norm2(q.b); }
INLINE Quaternion or_identity(Mask valid, Quaternion q) {
  return {choose(valid, q.a, Complex{real(1.), Real{}}), choose(valid, q.b, Complex{})};
}

// The q for which Re tr(g w) = Re tr(g q) / 2 + constant, for every g in the subgroup of rows i and j.
INLINE Quaternion subgroup_part(const Matrix& w, int i, int j) {
  return {w.e[i][i] + conj(w.e[j][j]), w.e[i][j] - conj(w.e[j][i])};
}
// m = g m
INLINE void rotate_rows(Matrix& m, int i, int j, Quaternion g) {
  UNROLL for (int k = 0; k < 3; k++) {
    Complex upper = m.e[i][k], lower = m.e[j][k];
    m.e[i][k] = madd(g.b, lower, g.a * upper);
    m.e[j][k] = madd(conj(g.a), lower, -conj(g.b) * upper);
  }
}

// Draws g with the weight exp(alpha Re tr g / 2), for alpha >= 0. It tries until every lane of `wanted` has
// succeeded; a NaN succeeds at once, and spreads. `slot` < 16 tells apart the draws at one site.
INLINE Quaternion draw_su2(Real alpha, Mask wanted, const Random& random, unsigned slot) {
  const Mask weak = alpha < .75;
  const Real inverse = 1. / alpha;
  Real gap{};  // 1 - Re tr g / 2, with the density sqrt(gap (2 - gap)) exp(-alpha gap)
  unsigned index = slot;
  Uniforms direction = random.uniforms(index);
  Complex azimuth = phase(direction.second);
  do {
    Uniforms r = random.uniforms(index += 16), s = random.uniforms(index += 16);
    // Kennedy and Pendleton, Phys. Lett. B 156 (1985) 393
    Real cosine = phase(s.first).re, first_log = log(r.first);
    Real trial = -fma(cosine * cosine, log(r.second), first_log) * inverse;
    Mask rejected = s.second * s.second > fma(trial, -.5, 1.);
    if (__builtin_expect(any(weak), false)) {  // their acceptance vanishes with alpha: propose evenly instead
      Real flat = 2. * s.first;
      trial = select(weak, flat, trial);
      rejected = weak ? first_log > fma(log(flat * (2. - flat)), .5, -alpha * flat) : rejected;
    }
    gap = select(wanted, trial, gap);
    wanted = wanted & rejected;
  } while (any(wanted));
  Real radius2 = gap * (2. - gap), height = fma(direction.first, 2., -1.);
  return {{1. - gap, sqrt(radius2) * height}, sqrt(radius2 * fma(-height, height, 1.)) * azimuth};
}
