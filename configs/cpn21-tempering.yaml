# CP^20 at beta = 0.7 on 114^2: a plain chain, whose charge is frozen, beside tempering in a defect.
output: runs/cpn21-tempering
seed: 1
model: {kind: cpn, n: 21, lattice: [114, 114], beta: 0.7}
measure: {every: 5, cooling: 20}
streams:
  plain:
    thermalize: 500
    samples: 10000
  tempered:
    thermalize: 500
    samples: 10000
    scheme:
      kind: parallel_tempering
      parameter: defect
      defect: [6]
      replicas: 8
      boxes: [{radius: 8, repeat: 3}]
