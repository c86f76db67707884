// What every target shares. Arithmetic is pinned: contraction is off, so only `fma` fuses.
#define KERNEL INLINE

// A launch covers `items` items (sites, as a rule) in each group of chains.
struct Thread {
  long item;
  int group;
};
INLINE Thread thread_of(unsigned block, unsigned index, long items) {
  unsigned blocks_a_group = (items + THREADS - 1) / THREADS;
  return {long(block % blocks_a_group) * THREADS + index, int(block / blocks_a_group)};
}

// A number in every lane.
template <class T> INLINE Real real(T x) { return x - Real{}; }
INLINE Word word(unsigned long x) { return Word{} + x; }

template <class A, class B, class C> INLINE Real fma(A a, B b, C c) { return fused(real(a), real(b), real(c)); }
template <class A, class B> INLINE Real select(Mask m, A yes, B no) { return m ? real(yes) : real(no); }
