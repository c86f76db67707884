# How near the defect an evolution may confine its updates: Var(W) against the radius, in both models.
output: runs/evolution-regions
seed: 1
streams:
  cpn-2: &cpn
    model: {kind: cpn, n: 21, lattice: [36, 24], beta: 0.7}
    chains: 8
    samples: 50
    scheme: &line {kind: nonequilibrium, defect: [6], steps: 240, relax: 10, region: 2}
  cpn-4: {<<: *cpn, scheme: {<<: *line, region: 4}}
  cpn-4-mixed: {<<: *cpn, scheme: {<<: *line, region: 4, whole_every: 20}}
  cpn-8: {<<: *cpn, scheme: {<<: *line, region: 8}}
  su3-0: &su3
    model: {kind: su3, lattice: [8, 8, 8, 8], beta: 6.0}
    chains: 8
    thermalize: 50
    samples: 16
    scheme: &cube {kind: nonequilibrium, defect: [2, 2, 2], steps: 200, relax: 3, region: 0}
  su3-1: {<<: *su3, scheme: {<<: *cube, region: 1}}
  su3-2: {<<: *su3, scheme: {<<: *cube, region: 2}}
