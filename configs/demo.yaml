# A small SU(3) ensemble that takes seconds: what `make demo` runs.
output: runs/demo
seed: 1
model:
  kind: su3
  lattice: [8, 8, 8, 8]
  beta: 6.0
measure:
  every: 10
  flow: {times: [0.25, 0.5, 1], step: 0.05}
streams:
  local:
    thermalize: 100
    samples: 600
    update: {kind: heatbath, overrelaxation: 4}
