// Single functions of the kernels, applied to a scratch field in place.
#include "su3/algebra.cuh"
#include "su3/su2.cuh"

KERNEL void elementary(Thread thread, Sites sites, Field<12> f) {
  Site x = sites[thread].site;
  Complex z = phase(f.at(x, 0));
  f.at(x, 1) = log(f.at(x, 0)), f.at(x, 2) = z.re, f.at(x, 3) = z.im;
}

KERNEL void uniforms(Thread thread, Sites sites, Field<12> f, Key key) {
  const Here here = sites[thread];
  for (int index = 0; index < 6; index++) {
    Uniforms u = key.at(thread, here).uniforms(index);
    f.at(here.site, 2 * index) = u.first, f.at(here.site, 2 * index + 1) = u.second;
  }
}

KERNEL void exponential(Thread thread, Sites sites, Field<12> f) {
  Site x = sites[thread].site;
  Algebra a;
  EACH_COMPONENT a.c[k] = f.at(x, k);
  Special u = exp(a);
  EACH_ENTRY(2) f.at(x, 6 * i + 2 * j) = u.e[i][j].re, f.at(x, 6 * i + 2 * j + 1) = u.e[i][j].im;
}

KERNEL void su2(Thread thread, Sites sites, Field<12> f, Key key) {
  const Here here = sites[thread];
  Quaternion g = draw_su2(f.at(here.site, 0), here.active(), key.at(thread, here), 0);
  f.at(here.site, 1) = g.a.re, f.at(here.site, 2) = g.a.im, f.at(here.site, 3) = g.b.re, f.at(here.site, 4) = g.b.im;
}
