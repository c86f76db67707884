// Complex numbers, with every fused operation written out.
struct Complex {
  Real re, im;
};

INLINE Complex conj(Complex a) { return {a.re, -a.im}; }
INLINE Complex operator-(Complex a) { return {-a.re, -a.im}; }
INLINE Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
INLINE Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
INLINE Complex operator*(Real a, Complex b) { return {a * b.re, a * b.im}; }
INLINE Complex operator*(Complex a, Complex b) {
  return {fma(-a.im, b.im, a.re * b.re), fma(a.im, b.re, a.re * b.im)};
}
// a b + c
INLINE Complex madd(Real a, Complex b, Complex c) { return {fma(a, b.re, c.re), fma(a, b.im, c.im)}; }
INLINE Complex madd(Complex a, Complex b, Complex c) {
  return {fma(-a.im, b.im, fma(a.re, b.re, c.re)), fma(a.im, b.re, fma(a.re, b.im, c.im))};
}
// Re(conj(a) b) + c
INLINE Real dot(Complex a, Complex b, Real c) { return fma(a.im, b.im, fma(a.re, b.re, c)); }
INLINE Real norm2(Complex a) { return fma(a.im, a.im, a.re * a.re); }
INLINE Complex choose(Mask m, Complex yes, Complex no) { return {select(m, yes.re, no.re), select(m, yes.im, no.im)}; }
