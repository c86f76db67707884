// Moves runs of `length` components, which lie `stride` apart in a field, to and from a dense buffer.
// Compiled with scalar lanes.

KERNEL void pack(Thread thread, const long* addresses, long length, long stride, const double* field, double* buffer) {
  const double* from = field + addresses[thread.item];
  for (int k = 0; k < length; k++) buffer[thread.item * length + k] = from[k * stride];
}

KERNEL void unpack(Thread thread, const long* addresses, long length, long stride, const double* buffer, double* field) {
  double* to = field + addresses[thread.item];
  for (int k = 0; k < length; k++) to[k * stride] = buffer[thread.item * length + k];
}
