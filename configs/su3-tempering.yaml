# SU(3) at beta = 6.2 on 16^4, by tempering in a defect of 2^3 links.
output: runs/su3-tempering
seed: 1
model: {kind: su3, lattice: [16, 16, 16, 16], beta: 6.2}
measure:
  every: 20
  flow: {times: [1, 2, 3, 4, 5, 6, 7, 8], step: 0.04}
streams:
  tempered:
    thermalize: 500
    samples: 5000
    update: {kind: heatbath, overrelaxation: 4}
    scheme:
      kind: parallel_tempering
      parameter: defect
      defect: [2, 2, 2]
      replicas: 16
      boxes: [{radius: 2, repeat: 3}]
