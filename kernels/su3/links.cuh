// Links and momenta in memory: for each direction, two rows of a matrix or eight real components.
#include "lattice.cuh"
#include "su3/algebra.cuh"

INLINE Special load(Field<LINKS> links, Site site, int mu) {
  Special u;
  EACH_ENTRY(2) u.e[i][j] = {links(site, 12 * mu + 6 * i + 2 * j), links(site, 12 * mu + 6 * i + 2 * j + 1)};
  return u;
}
// With `streaming`, the link bypasses the cache.
INLINE void store(Field<LINKS> links, Site site, int mu, const Special& u, bool streaming = false) {
  Real* to = &links.at(site, 12 * mu);
  auto part = [&](int k) { return k % 2 ? u.e[k / 6][k / 2 % 3].im : u.e[k / 6][k / 2 % 3].re; };
  if (streaming) {
    UNROLL for (int k = 0; k < 12; k++) write_through(to + k * BLOCK, part(k));
  } else {
    UNROLL for (int k = 0; k < 12; k++) to[k * BLOCK] = part(k);
  }
}
INLINE void prefetch(Field<LINKS> links, Site site, int mu) {
  UNROLL for (int k = 0; k < 12; k++) prefetch(&links.at(site, 12 * mu + k));
}

INLINE Algebra load(Field<MOMENTA> momenta, Site site, int mu) {
  Algebra p;
  EACH_COMPONENT p.c[k] = momenta.at(site, 8 * mu + k);
  return p;
}
INLINE void store(Field<MOMENTA> momenta, Site site, int mu, const Algebra& p) {
  EACH_COMPONENT momenta.at(site, 8 * mu + k) = p.c[k];
}
INLINE void prefetch(Field<MOMENTA> momenta, Site site, int mu) {
  EACH_COMPONENT prefetch(&momenta.at(site, 8 * mu + k));
}
