// Moves runs of `length` components between a field and a dense buffer. Compiled with scalar lanes.

KERNEL void pack(Thread thread, const long* addresses, long length, const double* field, double* buffer) {
  const double* from = field + addresses[thread.item];
  for (int k = 0; k < length; k++) buffer[thread.item * length + k] = from[k * BLOCK];
}

KERNEL void unpack(Thread thread, const long* addresses, long length, const double* buffer, double* field) {
  double* to = field + addresses[thread.item];
  for (int k = 0; k < length; k++) to[k * BLOCK] = buffer[thread.item * length + k];
}
