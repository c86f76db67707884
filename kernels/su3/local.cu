// Local updates of the links of one direction and colour, in three SU(2) subgroups in turn
// (Cabibbo and Marinari, Phys. Lett. B 119 (1982) 387).
#include "su3/paths.cuh"
#include "su3/su2.cuh"

// Below this norm a subgroup feels no force, as on a link that is cut.
constexpr double NO_FORCE = 0x1p-600;

// `Move` turns a subgroup's part of U C^dagger into the element that multiplies U.
template <class Move> INLINE void move_in_subgroup(Matrix& u, Matrix& w, int subgroup, const Move& move) {
  int i = subgroup, j = (subgroup + 1) % 3;
  Quaternion g = move(subgroup_part(w, i, j), subgroup);
  rotate_rows(w, i, j, g), rotate_rows(u, i, j, g);
}

// Exchanges the colours 1 and 2, which reverses the order of the subgroups.
INLINE void relabel(Matrix& u, Matrix& w) {
  const Matrix old_u = u, old_w = w;
  EACH_ENTRY(3) u.e[i][j] = old_u.e[(3 - i) % 3][j], w.e[i][j] = old_w.e[(3 - i) % 3][(3 - j) % 3];
}

template <class Move>
INLINE void update_link(Field<LINKS> links, const Weights& weights, const Here& here, int mu, double ratio,
                        const Move& move) {
  prefetch(links, here.site + here.ahead, mu);
  Matrix c = staples(links, weights, here, mu, {1, ratio}), u = complete(load(links, here.site, mu)), w = u * dagger(c);
  if (REVERSE) relabel(u, w);
  UNROLL for (int subgroup = 0; subgroup < 3; subgroup++) move_in_subgroup(u, w, subgroup, move);
  if (REVERSE) relabel(u, w);
  store(links, here.site, mu, choose(here.active(), polished(top(u)), load(links, here.site, mu)));
}

struct Reflection {
  INLINE Quaternion operator()(Quaternion part, int) const {
    Real size2 = norm2(part);
    return or_identity(!(size2 < NO_FORCE), (1. / size2) * dagger(part * part));
  }
};

struct Redraw {
  Real coupling;
  Mask active;
  Random random;
  int mu;

  INLINE Quaternion operator()(Quaternion part, int subgroup) const {
    Real size2 = norm2(part), size = sqrt(size2);
    Quaternion aligned = or_identity(!(size2 < NO_FORCE), (1. / size) * dagger(part));
    return draw_su2(coupling * size, active, random, 3 * mu + subgroup) * aligned;
  }
};

KERNEL void overrelax(Thread thread, Sites sites, Field<LINKS> links, Couplings couplings, long mu, double ratio) {
  update_link(links, couplings.weights(thread), sites[thread], mu, ratio, Reflection{});
}

KERNEL void heatbath(Thread thread, Sites sites, Field<LINKS> links, Couplings couplings, long mu, double c0,
                     double ratio, Key key) {
  const Here here = sites[thread];
  Redraw redraw{couplings.beta(thread) * (c0 / 3), here.active(), key.at(thread, here), int(mu)};
  update_link(links, couplings.weights(thread), here, mu, ratio, redraw);
}
