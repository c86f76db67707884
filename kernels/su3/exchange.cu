// Between a field and the dense (site, direction, rows, 3) arrays of files. Exports are compiled with scalar lanes.
#include "su3/links.cuh"

KERNEL void export_links(Thread thread, const int* cells, Field<LINKS> links, double* dense) {
  for (int mu = 0; mu < 4; mu++) ((Matrix*)dense)[4 * thread.item + mu] = complete(load(links, cells[thread.item], mu));
}

// U_mu(x) and U_mu(x - mu) for mu = t, x, y, z. `cells` holds those of x - mu for mu = x, y, z, t, then that of x.
KERNEL void export_stars(Thread thread, const int* cells, Field<LINKS> links, double* dense) {
  const int* star = cells + 5 * thread.item;
  for (int mu = 0; mu < 4; mu++) {
    Matrix* pair = (Matrix*)dense + 8 * thread.item + (mu + 1) % 4 * 2;
    pair[0] = complete(load(links, star[4], mu));
    pair[1] = complete(load(links, star[mu], mu));
  }
}

// Leaves in `flaws` each site's largest squared distance from SU(3), or NaN. A link that is special unitary to
// round-off keeps its bits; one stored in lower precision is projected. Each lane takes one of the `sites`.
KERNEL void import_links(Thread thread, long sites, const int* cells, const double* dense, long rows,
                         Field<LINKS> links, double* flaws) {
  constexpr unsigned WIDTH = LANES * BLOCK;
  long site[LANES];
  UNROLL for (int lane = 0; lane < LANES; lane++) {
    site[lane] = LANES * thread.item + lane < sites ? LANES * thread.item + lane : sites - 1;
  }
  Real worst{};
  for (int mu = 0; mu < 4; mu++) {
    auto number = [&](int k) {
      Real x;
      UNROLL for (int lane = 0; lane < LANES; lane++) ((double*)&x)[lane] = dense[(4 * site[lane] + mu) * rows * 6 + k];
      return x;
    };
    Matrix given;
    EACH_ENTRY(2) given.e[i][j] = {number(6 * i + 2 * j), number(6 * i + 2 * j + 1)};
    if (rows == 2) given = complete(top(given));
    else UNROLL for (int j = 0; j < 3; j++) given.e[2][j] = {number(12 + 2 * j), number(13 + 2 * j)};
    Special projected = unitarized(top(given));
    Matrix error = given - complete(projected);
    Real flaw = overlap(error, error);
    Special kept = choose(flaw < 1e-28, top(given), projected);
    for (int lane = 0; lane < LANES; lane++) {
      unsigned cell = cells[site[lane]];
      double* to = (double*)links.data + (long(cell / WIDTH) * LINKS + 12 * mu) * WIDTH + cell % WIDTH;
      UNROLL for (int k = 0; k < 12; k++) to[k * WIDTH] = ((const double*)&kept)[k * LANES + lane];
    }
    worst = select((flaw > worst) | (flaw != flaw), flaw, worst);
  }
  for (int lane = 0; lane < LANES; lane++) flaws[site[lane]] = ((const double*)&worst)[lane];
}

// Re tr U, without weights, of a site's spatial plaquettes and of its temporal ones.
KERNEL void plaquette_traces(Thread thread, Sites sites, Field<LINKS> links, Field<DENSITIES> density) {
  const Here here = sites[thread];
  auto corner = [&](int mu, int nu) INLINE_LAMBDA {
    return complete(load(links, here.site, mu) * complete(load(links, here.site + here.hop(mu, 1), nu)));
  };
  Real sum{};
  KEEP_LOOP for (int nu = 1; nu < 4; nu++) {
    if (nu == TIME) density.at(here.site, 0) = sum, sum = Real{};
    KEEP_LOOP for (int mu = 0; mu < nu; mu++) sum += overlap(corner(mu, nu), corner(nu, mu));
  }
  density.at(here.site, 1) = sum;
}
