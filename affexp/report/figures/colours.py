"""The colours that figures share with the pages, which must not import matplotlib."""

# Even steps from unpleasant to pleasant: matplotlib's `coolwarm_r`.
VALENCE_STEPS = (
    *("#b40426", "#de614d", "#f49a7b", "#f4c5ad", "#dcdddd"),
    *("#b7cff9", "#8caffe", "#6180e9", "#3b4cc0"),
)
