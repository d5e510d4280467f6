steps: [geometry, shape, intervals, controls]
