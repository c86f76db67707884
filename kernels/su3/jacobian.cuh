// The Jacobian of one link's stout move U -> exp(Z) U, where Z = -rho TA(Omega) and Omega = U C^dagger.
//
// It is det(1 - J N) with N(X) = rho TA(X Omega) and J = (1 - exp(-ad Z)) / ad Z. The antisymmetric parts of 1/J and N
// cancel, which leaves det J det M with the symmetric, positive
//     M = K - rho (h_0 + d_abc h_c),   K = (ad Z / 2) coth(ad Z / 2),
// where h_0 + h_c lambda_c is the Hermitian part of Omega. K is a function of B = (ad Z)^2, whose three non-zero
// eigenvalues solve y^3 = s y^2 - s^2 y / 4 + e. So K = 1 + B (k_0 + k_1 B + k_2 B^2), with numbers k(s, e).
#include "functions.cuh"
#include "su3/adjoint.cuh"

// The coefficients of (K - 1) / B: Bernoulli's B_2n / (2n)!. Twelve reach round-off for |rho| <= 1/8.
constexpr int COTH_TERMS = 12;
INLINE double coth_coefficient(int n) {
  constexpr double SERIES[COTH_TERMS] = {
      1. / 12, -1. / 720, 1. / 30240, -1. / 1209600, 1. / 47900160, -691. / 1307674368000., 1. / 74724249600.,
      -3617. / 10670622842880000., 43867. / 5109094217170944000., -174611. / 802857662698291200000.,
      77683. / 14101100039391805440000., -236364091. / 1693824136731743669452800000.};
  return SERIES[n];
}

// A function of s and e, with its derivatives.
struct Dual {
  Real value, by_s, by_e;
};
INLINE Dual madd(const Dual& a, const Dual& b, const Dual& c) {
  return {fma(a.value, b.value, c.value), fma(a.by_s, b.value, fma(a.value, b.by_s, c.by_s)),
          fma(a.by_e, b.value, fma(a.value, b.by_e, c.by_e))};
}

// The derivatives of a function of Omega, by h_0, h_c and the components of Z.
struct Gradient {
  Real unit;
  Octet hermitian, z;
};

struct StoutJacobian {
  Adjoint b, b2, b3, inverse;  // powers of B, and 1 / M
  Real s, e, determinant;      // of M
  Dual k[3];

  INLINE StoutJacobian(const Adjoint& ad_z, const Matrix& omega, double rho) : b(ad_z * ad_z), b2(b * b), b3(b * b2) {
    s = e = Real{};
    UNROLL for (int i = 0; i < 8; i++) s = fma(b.e[i][i], .5, s), e = fma(b3.e[i][i], 1. / 6, e);
    e = fma(s * s, s * (-1. / 12), e);
    const Real zero{}, one = real(1.);
    const Dual cubic[3] = {{e, zero, one}, {-.25 * s * s, -.5 * s, zero}, {s, one, zero}};
    UNROLL for (int n = 0; n < 3; n++) k[n] = {real(coth_coefficient(COTH_TERMS - 3 + n)), zero, zero};
    UNROLL for (int n = COTH_TERMS - 4; n >= 0; n--) {  // Horner's rule, modulo the cubic
      const Dual top = k[2];
      k[2] = madd(top, cubic[2], k[1]), k[1] = madd(top, cubic[1], k[0]);
      k[0] = madd(top, cubic[0], Dual{real(coth_coefficient(n)), zero, zero});
    }
    Complex traces[8];
    gell_mann_traces(omega, traces);
    const Real unit = fma(omega.e[0][0].re + omega.e[1][1].re + omega.e[2][2].re, -rho / 3, 1.);
    EACH_PAIR inverse.e[i][j] =
        fma(k[2].value, b3.e[i][j], fma(k[1].value, b2.e[i][j], fma(k[0].value, b.e[i][j], i == j ? unit : zero)));
    each_d([&](int i, int j, int c, double d) INLINE_LAMBDA {
      if (j <= i) inverse.e[i][j] = fma(-rho / 2 * d, traces[c].re, inverse.e[i][j]);
    });
    determinant = invert(inverse);
  }

  // ln det J is the sum over the three eigenvalues y of the integral of (K - 1) / B.
  INLINE Real logarithm() const {
    Real powers[3] = {real(3.), s, .5 * s * s}, sum{};  // sums of y^n
    UNROLL for (int n = 0; n < COTH_TERMS; n++) {
      sum = fma(coth_coefficient(n) / (n + 1), powers[1], sum);
      const Real next = fma(s, powers[2], fma(-.25 * s * s, powers[1], e * powers[0]));
      powers[0] = powers[1], powers[1] = powers[2], powers[2] = next;
    }
    return sum + log(determinant);
  }

  // Of the logarithm. Its change with B is tr(G dB), and dB = ad Z d(ad Z) + d(ad Z) ad Z.
  INLINE Gradient gradient(const Adjoint& ad_z, double rho) const {
    const Adjoint& w = inverse;
    const Real traces[3] = {trace_of_product(w, b), trace_of_product(w, b2), trace_of_product(w, b3)};
    Real by_s{}, by_e{};
    UNROLL for (int n = 0; n < 3; n++) by_s = fma(k[n].by_s, traces[n], by_s), by_e = fma(k[n].by_e, traces[n], by_e);
    const Real of_unit = .5 * fma(-.25 * s * s, by_e, by_s + k[0].value), of_b2 = .5 * (by_e + k[2].value);
    const Adjoint wb = w * b, wb2 = wb * b, bwb = b * wb;
    Adjoint g;
    EACH_PAIR {
      Real sum = fma(of_b2, b2.e[i][j], fma(.5 * k[1].value, b.e[i][j], i == j ? of_unit : Real{}));
      sum = fma(k[1].value, wb.e[i][j] + wb.e[j][i], fma(k[0].value, w.e[i][j], sum));
      g.e[i][j] = g.e[j][i] = fma(k[2].value, wb2.e[i][j] + wb2.e[j][i] + bwb.e[i][j], sum);
    }
    const Adjoint ga = g * ad_z;
    Gradient result{};
    UNROLL for (int i = 0; i < 8; i++) result.unit = fma(-rho, w.e[i][i], result.unit);
    each_d([&](int i, int j, int c, double d) INLINE_LAMBDA { result.hermitian.c[c] = fma(-rho * d, w.e[i][j], result.hermitian.c[c]); });
    each_f([&](int a, int i, int j, double f) INLINE_LAMBDA { result.z.c[a] = fma(-2 * f, ga.e[i][j], result.z.c[a]); });
    return result;
  }
};
