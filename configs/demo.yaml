# A small SU(3) ensemble that takes seconds: what `make demo` runs.
output: runs/demo
seed: 1
model:
  kind: su3
  lattice: [8, 8, 8, 8]
  beta: 5.75
measure:
  every: 10
  flow: {times: [0.4, 0.8, 1.0, 1.2, 1.4, 1.7, 2.0], step: 0.05}
streams:
  local:
    thermalize: 100
    samples: 600
    update: {kind: heatbath, overrelaxation: 4}
