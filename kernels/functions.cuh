// The elementary functions of every target: the vendors' differ in the last bit.
#include "complex.cuh"

// For positive, normal x. With x = 2^e m and m near 1, ln m = 2 atanh((m - 1) / (m + 1)).
INLINE Real log(Real x) {
  constexpr unsigned long ONE = 0x3ff0000000000000, SQRT_HALF = 0x3fe6a09e667f3bcd, TWO_TO_52 = 0x4330000000000000;
  Word exponent = (bits_of(x) + (ONE - SQRT_HALF)) >> 52;
  Real e = from_bits(exponent | TWO_TO_52) - (0x1p52 + 1023);
  Real m = from_bits(bits_of(x) - (exponent << 52) + ONE);
  Real s = (m - 1.) / (m + 1.), s2 = s * s, s4 = s2 * s2;
  Real even = real(2. / 19), odd = real(2. / 21);
  UNROLL for (int n = 15; n > 0; n -= 4) even = fma(even, s4, 2. / n), odd = fma(odd, s4, 2. / (n + 2));
  return fma(e, 0x1.62e42fefa39efp-1, fma(s * s2, fma(odd, s2, even), 2. * s));
}

// exp(2 pi i turns), for |turns| < 2^48.
INLINE Complex phase(Real turns) {
  constexpr double ROUNDER = 0x1.8p52, TWO_PI = 0x1.921fb54442d18p2;
  Real rounded = fma(turns, 4., ROUNDER);
  Real x = TWO_PI * fma(rounded - ROUNDER, -.25, turns), x2 = x * x;  // |x| <= pi/4
  double term = 1. / 355687428096000;                                  // 1/17!
  Real sine = real(term), cosine = real(term *= 17);
  UNROLL for (int n = 16; n > 2; n -= 2) sine = fma(sine, -x2, term *= n), cosine = fma(cosine, -x2, term *= n - 1);
  sine = fma(sine * x, -x2, x), cosine = fma(cosine, -x2, 1.);
  Word quadrant = bits_of(rounded);
  Complex z = choose((quadrant & 1) != 0, Complex{-sine, cosine}, Complex{cosine, sine});
  return choose((quadrant & 2) != 0, -z, z);
}

// For -700 < x < 700.
INLINE Real exp(Real x) {
  constexpr double ROUNDER = 0x1.8p52;
  Real rounded = fma(x, 0x1.71547652b82fep0, ROUNDER), n = rounded - ROUNDER;  // x / ln 2
  Real r = fma(n, -0x1.abc9e3b39803fp-56, fma(n, -0x1.62e42fefa39efp-1, x)), r2 = r * r;
  double term = 1. / 6227020800;  // 1/13!
  Real odd = real(term), even = real(term *= 13);
  UNROLL for (int k = 12; k > 0; k -= 2) odd = fma(odd, r2, term *= k), even = fma(even, r2, term *= k - 1);
  return from_bits(bits_of(fma(odd, r, even)) + (bits_of(rounded) << 52));
}

// The argument, in (-pi, pi]. The angle to the real axis is halved three times before the series.
INLINE Real arg(Complex z) {
  Real x = select(z.re < 0., -z.re, z.re), y = select(z.im < 0., -z.im, z.im);
  Real t = select(y > 0., y / (sqrt(norm2(z)) + x), y);
  UNROLL for (int halving = 0; halving < 2; halving++) t /= 1. + sqrt(fma(t, t, 1.));
  Real series = real(8. / 23);
  UNROLL for (int n = 21; n > 0; n -= 2) series = fma(series, -t * t, 8. / n);
  Real angle = select(z.re < 0., fma(series, -t, 0x1.921fb54442d18p1), series * t);
  return select(z.im < 0., -angle, angle);
}
