name: google/gemma-2-9b
