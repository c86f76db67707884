// Between a field and the dense (site, direction, 3, 3) arrays of files. Compiled with scalar lanes.
#include "su3/links.cuh"

KERNEL void export_links(Thread thread, const int* cells, Field<LINKS> links, double* dense) {
  for (int mu = 0; mu < 4; mu++) ((Matrix*)dense)[4 * thread.item + mu] = complete(load(links, cells[thread.item], mu));
}

// Leaves in `flaws` each site's largest squared distance from SU(3), or NaN. A link that is special unitary to
// round-off keeps its bits; one stored in lower precision is projected.
KERNEL void import_links(Thread thread, const int* cells, const double* dense, Field<LINKS> links, double* flaws) {
  Real worst = 0;
  for (int mu = 0; mu < 4; mu++) {
    Matrix given = ((const Matrix*)dense)[4 * thread.item + mu];
    Special projected = unitarized(top(given));
    Matrix error = given - complete(projected);
    Real flaw = overlap(error, error);
    store(links, cells[thread.item], mu, flaw < 1e-28 ? top(given) : projected);
    if (flaw > worst || flaw != flaw) worst = flaw;
  }
  flaws[thread.item] = worst;
}
