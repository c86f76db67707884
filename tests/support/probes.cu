// Single functions of the kernels, applied to a scratch field in place.
#include "cpn/angles.cuh"
#include "su3/algebra.cuh"
#include "su3/su2.cuh"

KERNEL void elementary(Thread thread, Sites sites, Field<12> f) {
  Site x = sites[thread].site;
  Complex z = phase(f.at(x, 0));
  f.at(x, 1) = log(f.at(x, 0)), f.at(x, 2) = z.re, f.at(x, 3) = z.im;
  f.at(x, 4) = exp(-40. * f.at(x, 0)), f.at(x, 5) = arg(f.at(x, 0) * z);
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

KERNEL void angles(Thread thread, Sites sites, Field<12> f, Key key) {
  const Here here = sites[thread];
  const Random random = key.at(thread, here);
  const Real one[1] = {f.at(here.site, 0)}, two[2] = {one[0], one[0]};
  Complex links[2], small[1], middle[1], large[1];
  draw_angles<2>(links, two, here.active(), random, 0);
  draw_angles<4>(small, one, here.active(), random, 1000);
  draw_angles<42>(middle, one, here.active(), random, 2000);
  draw_angles<128>(large, one, here.active(), random, 3000);
  const Complex all[5] = {links[0], links[1], small[0], middle[0], large[0]};
  for (int k = 0; k < 5; k++) f.at(here.site, 2 * k + 2) = all[k].re, f.at(here.site, 2 * k + 3) = all[k].im;
}
