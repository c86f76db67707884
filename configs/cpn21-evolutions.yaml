# CP^20 at beta = 0.7 on 114^2, by out-of-equilibrium evolutions from an open defect.
output: runs/cpn21-evolutions
seed: 1
model: {kind: cpn, n: 21, lattice: [114, 114], beta: 0.7}
measure: {every: 1, cooling: 20}
streams:
  driven:
    chains: 8
    thermalize: 20000       # a hot start leaves a large charge, which must drain through the defect
    samples: 500
    scheme: {kind: nonequilibrium, parameter: defect, defect: [6], steps: 500, relax: 50}
