steps: [geometry, shape, intervals, uncertainty, confidence, controls, steering]
umap: auto
