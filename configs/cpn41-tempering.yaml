# CP^40 at beta = 0.65 on 132^2, by tempering in a defect.
output: runs/cpn41-tempering
seed: 1
model: {kind: cpn, n: 41, lattice: [132, 132], beta: 0.65}
measure: {every: 5, cooling: 20}
streams:
  tempered:
    thermalize: 5000
    samples: 20000
    scheme:
      kind: parallel_tempering
      parameter: defect
      defect: [6]
      replicas: 16
      boxes: [{radius: 8, repeat: 30}]
