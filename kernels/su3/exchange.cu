// Between a field and the dense (site, direction, rows, 3) arrays of files. Compiled with scalar lanes.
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
// round-off keeps its bits; one stored in lower precision is projected.
KERNEL void import_links(Thread thread, const int* cells, const double* dense, long rows, Field<LINKS> links, double* flaws) {
  Real worst = 0;
  for (int mu = 0; mu < 4; mu++) {
    long link = 4 * thread.item + mu;
    Matrix given = rows == 2 ? complete(((const Special*)dense)[link]) : ((const Matrix*)dense)[link];
    Special projected = unitarized(top(given));
    Matrix error = given - complete(projected);
    Real flaw = overlap(error, error);
    store(links, cells[thread.item], mu, flaw < 1e-28 ? top(given) : projected);
    if (flaw > worst || flaw != flaw) worst = flaw;
  }
  flaws[thread.item] = worst;
}
