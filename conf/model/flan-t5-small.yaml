name: google/flan-t5-small
