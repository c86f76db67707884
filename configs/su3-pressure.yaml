# The SU(3) pressure at N_t = 4, from evolutions in beta on a hot and a cold lattice.
# `hpcmc analyze` pairs the two streams and prints p/T^4 against T r0.
output: runs/su3-pressure
seed: 1
model: {kind: su3, beta: 6.0}
streams:
  hot: &stream
    model: {lattice: [12, 12, 12, 4]}
    chains: 8
    samples: 8
    update: {kind: heatbath, overrelaxation: 1}
    scheme: {kind: nonequilibrium, parameter: beta, prior: 5.6, steps: 2000, relax: 100}
  cold:
    <<: *stream
    model: {lattice: [8, 8, 8, 8]}
