# Wilson's action at beta = 6 on 16^3 x 32, by heat bath and by HMC side by side.
output: runs/su3-wilson
seed: 1
model:
  kind: su3
  lattice: [16, 16, 16, 32] # x y z t
  beta: 6.0
  action: wilson
  boundary: periodic
measure:
  every: 20                 # samples
  flow: {times: [0.5, 1, 1.5, 2, 2.5, 3, 3.5, 4], step: 0.02}
save_every: 500             # samples between stored fields
checkpoint_every: 600       # seconds
streams:
  local:
    start: hot
    chains: 2
    thermalize: 300
    samples: 1000           # per chain; raise it and run again to extend
    update: {kind: heatbath, overrelaxation: 4}
  molecular:
    thermalize: 500
    samples: 1000
    update: {kind: hmc, length: 2.0, steps: 16, integrator: omf4}
