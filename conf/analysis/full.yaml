steps: [geometry, shape, intervals, uncertainty, confidence, ratings, controls, steering]
umap: auto
