// su(3) in Gell-Mann's basis, X = sum x_a i lambda_a / 2, and real 8 x 8 matrices that act on it.
#include "su3/algebra.cuh"

constexpr double ROOT_THIRD = 0x1.279a74590331cp-1;

struct Octet {
  Real c[8];
};
struct Adjoint {
  Real e[8][8];
};

// tr(lambda_a m)
INLINE void gell_mann_traces(const Matrix& m, Complex (&t)[8]) {
  UNROLL for (int k = 0; k < 3; k++) {
    const int i = k / 2, j = (k + 3) / 2, a = k ? 2 * k + 1 : 0;
    const Complex difference = m.e[i][j] - m.e[j][i];
    t[a] = m.e[i][j] + m.e[j][i], t[a + 1] = {-difference.im, difference.re};
  }
  t[2] = m.e[0][0] - m.e[1][1];
  t[7] = real(ROOT_THIRD) * madd(real(-2.), m.e[2][2], m.e[0][0] + m.e[1][1]);
}
// unit + sum c_a lambda_a
INLINE Matrix gell_mann_sum(Real unit, const Complex (&c)[8]) {
  Matrix m;
  UNROLL for (int k = 0; k < 3; k++) {
    const int i = k / 2, j = (k + 3) / 2, a = k ? 2 * k + 1 : 0;
    const Complex turned{-c[a + 1].im, c[a + 1].re};
    m.e[i][j] = c[a] - turned, m.e[j][i] = c[a] + turned;
  }
  const Complex one{unit, Real{}}, shared = madd(real(ROOT_THIRD), c[7], one);
  m.e[0][0] = shared + c[2], m.e[1][1] = shared - c[2], m.e[2][2] = madd(real(-2 * ROOT_THIRD), c[7], one);
  return m;
}
INLINE Octet octet(const Algebra& x) {
  const Real* c = x.c;
  return {{2. * c[1], 2. * c[0], c[6] - c[7], 2. * c[3], 2. * c[2], 2. * c[5], 2. * c[4], 3 * ROOT_THIRD * (c[6] + c[7])}};
}
INLINE Algebra algebra(const Octet& x) {
  const Real *c = x.c, hypercharge = ROOT_THIRD * c[7];
  return real(.5) * Algebra{{c[1], c[0], c[4], c[3], c[6], c[5], hypercharge + c[2], hypercharge - c[2]}};
}

struct Constant {
  int a, b, c;
  double value;
};
// Calls visit(a, b, c, f_abc) for each ordering of each structure constant that is not zero.
template <class F> INLINE void each_f(F visit) {
  constexpr Constant F_ABC[9] = {{0, 1, 2, 1},  {0, 3, 6, .5},  {0, 4, 5, -.5}, {1, 3, 5, .5}, {1, 4, 6, .5},
                                 {2, 3, 4, .5}, {2, 5, 6, -.5}, {3, 4, 7, 1.5 * ROOT_THIRD}, {5, 6, 7, 1.5 * ROOT_THIRD}};
  UNROLL for (int n = 0; n < 9; n++) {
    const auto [a, b, c, f] = F_ABC[n];
    visit(a, b, c, f), visit(b, c, a, f), visit(c, a, b, f), visit(b, a, c, -f), visit(c, b, a, -f), visit(a, c, b, -f);
  }
}
// Calls visit(a, b, c, d_abc) for each distinct ordering of each symmetric constant that is not zero.
template <class F> INLINE void each_d(F visit) {
  constexpr double R = ROOT_THIRD;
  constexpr Constant D_ABC[16] = {{0, 0, 7, R},     {1, 1, 7, R},     {2, 2, 7, R},     {7, 7, 7, -R},
                                  {3, 3, 7, -R / 2}, {4, 4, 7, -R / 2}, {5, 5, 7, -R / 2}, {6, 6, 7, -R / 2},
                                  {3, 3, 2, .5},    {4, 4, 2, .5},    {5, 5, 2, -.5},   {6, 6, 2, -.5},
                                  {0, 3, 5, .5},    {0, 4, 6, .5},    {1, 3, 6, -.5},   {1, 4, 5, .5}};
  UNROLL for (int n = 0; n < 16; n++) {
    const auto [a, b, c, d] = D_ABC[n];
    visit(a, b, c, d);
    if (b != c) visit(b, c, a, d), visit(c, a, b, d);
    if (a != b) visit(b, a, c, d), visit(c, b, a, d), visit(a, c, b, d);
  }
}

#define EACH_PAIR UNROLL for (int i = 0; i < 8; i++) UNROLL for (int j = 0; j <= i; j++)

// The matrix of X -> [Z, X].
INLINE Adjoint ad(const Octet& z) {
  Adjoint m{};
  each_f([&](int a, int b, int c, double f) INLINE_LAMBDA { m.e[c][b] = fma(-f, z.c[a], m.e[c][b]); });
  return m;
}
INLINE Octet operator*(const Adjoint& m, const Octet& x) {
  Octet y{};
  UNROLL for (int j = 0; j < 8; j++) EACH_COMPONENT y.c[k] = fma(m.e[k][j], x.c[j], y.c[k]);
  return y;
}
INLINE Adjoint operator*(const Adjoint& a, const Adjoint& b) {
  Adjoint c;
  UNROLL_ON_GPU for (int i = 0; i < 8; i++) {
    Real row[8] = {};
    UNROLL for (int j = 0; j < 8; j++) EACH_COMPONENT row[k] = fma(a.e[i][j], b.e[j][k], row[k]);
    EACH_COMPONENT c.e[i][k] = row[k];
  }
  return c;
}
// tr(a b), of symmetric matrices.
INLINE Real trace_of_product(const Adjoint& a, const Adjoint& b) {
  Real diagonal{}, below[4] = {};
  EACH_PAIR {
    Real& sum = i == j ? diagonal : below[j % 4];
    sum = fma(a.e[i][j], b.e[i][j], sum);
  }
  return fma(below[0] + below[1] + (below[2] + below[3]), 2., diagonal);
}
// Inverts a positive symmetric matrix, of which it reads the lower half, in place. Returns the determinant.
INLINE Real invert(Adjoint& m) {
  auto entry = [&](int i, int j) INLINE_LAMBDA -> Real& { return i > j ? m.e[i][j] : m.e[j][i]; };
  Real determinant = real(1.);
  UNROLL for (int p = 0; p < 8; p++) {  // Goodnight's sweep of pivot p
    const Real scale = 1. / m.e[p][p];
    determinant *= m.e[p][p];
    Real column[8];
    EACH_COMPONENT column[k] = scale * entry(k, p);
    EACH_PAIR if (i != p && j != p) m.e[i][j] = fma(-column[i], entry(j, p), m.e[i][j]);
    EACH_COMPONENT entry(k, p) = k == p ? -scale : column[k];
  }
  EACH_PAIR m.e[j][i] = m.e[i][j] = -m.e[i][j];
  return determinant;
}
