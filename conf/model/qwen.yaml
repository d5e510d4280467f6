name: Qwen/Qwen2.5-7B
# It ships ChatML, on which it was not tuned.
base: true
