# CP^20 at beta = 0.7 on 114^2: a plain chain, whose charge is frozen, beside tempering in a defect.
output: runs/cpn21-tempering
seed: 1
model: {kind: cpn, n: 21, lattice: [114, 114], beta: 0.7}
measure: {every: 2, cooling: 20}
streams:
  plain:
    thermalize: 500
    samples: 4000
  tempered:
    thermalize: 1500        # a hot start leaves every walker a large charge to lose
    samples: 4000
    scheme:
      kind: parallel_tempering
      parameter: defect
      defect: [6]
      replicas: 8
      boxes: [{radius: 8, repeat: 20}]
