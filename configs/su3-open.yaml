# Iwasaki's action with open boundaries in time, by HMC, with E and Q on each time slice.
output: runs/su3-open
seed: 1
model:
  kind: su3
  lattice: [8, 8, 8, 24]
  beta: 2.4
  action: iwasaki
  boundary: open
measure:
  every: 10
  flow: {times: [0.5, 1, 1.5, 2, 2.5, 3], step: 0.02}
streams:
  molecular:
    samples: 500
    update: {kind: hmc, length: 2.0}
