// The logarithm, sine and cosine of every target: the vendors' differ in the last bit.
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
