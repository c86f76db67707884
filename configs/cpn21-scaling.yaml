# Evolutions in CP^20 from defects of three lengths: their work depends on steps / length alone.
output: runs/cpn21-scaling
seed: 1
model: {kind: cpn, n: 21, lattice: [36, 24], beta: 0.7}
streams:
  l6-n60: &stream
    chains: 8
    samples: 40
    scheme: &scheme {kind: nonequilibrium, region: all, relax: 20, defect: [6], steps: 60}
  l6-n120: {<<: *stream, scheme: {<<: *scheme, defect: [6], steps: 120}}
  l6-n240: {<<: *stream, scheme: {<<: *scheme, defect: [6], steps: 240}}
  l12-n120: {<<: *stream, scheme: {<<: *scheme, defect: [12], steps: 120}}
  l12-n240: {<<: *stream, scheme: {<<: *scheme, defect: [12], steps: 240}}
  l12-n480: {<<: *stream, scheme: {<<: *scheme, defect: [12], steps: 480}}
  l24-n240: {<<: *stream, scheme: {<<: *scheme, defect: [24], steps: 240}}
  l24-n480: {<<: *stream, scheme: {<<: *scheme, defect: [24], steps: 480}}
  l24-n960: {<<: *stream, scheme: {<<: *scheme, defect: [24], steps: 960}}
