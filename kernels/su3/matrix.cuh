// 3x3 complex matrices. An element of SU(3) is held as its first two rows, which fix the third.
#include "complex.cuh"

template <int ROWS> struct Rows {
  Complex e[ROWS][3];
};
using Matrix = Rows<3>;
using Special = Rows<2>;

#define EACH_ENTRY(rows) UNROLL for (int i = 0; i < rows; i++) UNROLL for (int j = 0; j < 3; j++)

INLINE Special identity() {
  Special u{};
  u.e[0][0].re = u.e[1][1].re = real(1.);
  return u;
}
INLINE Special top(const Matrix& m) {
  Special u;
  EACH_ENTRY(2) u.e[i][j] = m.e[i][j];
  return u;
}
INLINE Matrix complete(const Special& u) {
  Matrix m;
  EACH_ENTRY(2) m.e[i][j] = u.e[i][j];
  UNROLL for (int j = 0; j < 3; j++) {
    int a = (j + 1) % 3, b = (j + 2) % 3;
    m.e[2][j] = madd(-conj(u.e[0][b]), conj(u.e[1][a]), conj(u.e[0][a]) * conj(u.e[1][b]));
  }
  return m;
}
INLINE Matrix dagger(const Matrix& a) {
  Matrix m;
  EACH_ENTRY(3) m.e[i][j] = conj(a.e[j][i]);
  return m;
}
template <int ROWS> INLINE Rows<ROWS> operator*(const Rows<ROWS>& a, const Matrix& b) {
  Rows<ROWS> c;
  UNROLL for (int j = 0; j < 3; j++) UNROLL for (int i = 0; i < ROWS; i++)
    c.e[i][j] = madd(a.e[i][2], b.e[2][j], madd(a.e[i][1], b.e[1][j], a.e[i][0] * b.e[0][j]));
  return c;
}
INLINE Matrix operator*(Real a, Matrix b) {
  EACH_ENTRY(3) b.e[i][j] = a * b.e[i][j];
  return b;
}
INLINE Matrix operator+(Matrix a, const Matrix& b) {
  EACH_ENTRY(3) a.e[i][j] = a.e[i][j] + b.e[i][j];
  return a;
}
INLINE Matrix operator-(Matrix a, const Matrix& b) {
  EACH_ENTRY(3) a.e[i][j] = a.e[i][j] - b.e[i][j];
  return a;
}
// a b + c
INLINE Matrix madd(Real a, const Matrix& b, Matrix c) {
  EACH_ENTRY(3) c.e[i][j] = madd(a, b.e[i][j], c.e[i][j]);
  return c;
}
INLINE Special choose(Mask m, const Special& yes, Special no) {
  EACH_ENTRY(2) no.e[i][j] = choose(m, yes.e[i][j], no.e[i][j]);
  return no;
}
// Re tr(a b^dagger)
INLINE Real overlap(const Matrix& a, const Matrix& b) {
  Real sum[3] = {};
  EACH_ENTRY(3) sum[j] = dot(a.e[i][j], b.e[i][j], sum[j]);
  return sum[0] + sum[1] + sum[2];
}

// Gram-Schmidt, with `inverse_root(n)` standing for 1/sqrt(n).
template <class F> INLINE Special orthonormal(Special u, F inverse_root) {
  auto& [a, b] = u.e;
  Real scale = inverse_root(dot(a[2], a[2], dot(a[1], a[1], norm2(a[0]))));
  UNROLL for (int j = 0; j < 3; j++) a[j] = scale * a[j];
  Complex shared = madd(conj(a[2]), b[2], madd(conj(a[1]), b[1], conj(a[0]) * b[0]));
  UNROLL for (int j = 0; j < 3; j++) b[j] = madd(-shared, a[j], b[j]);
  scale = inverse_root(dot(b[2], b[2], dot(b[1], b[1], norm2(b[0]))));
  UNROLL for (int j = 0; j < 3; j++) b[j] = scale * b[j];
  return u;
}
// Any two independent rows, made special unitary.
INLINE Special unitarized(const Special& u) {
  return orthonormal(u, [](Real n) { return 1. / sqrt(n); });
}
// Removes round-off from a matrix that is in SU(3) up to it. Every move ends with this.
INLINE Special polished(const Special& u) {
  return orthonormal(u, [](Real n) { return fma(n, -.5, 1.5); });
}
