"""What counts as a word, wherever texts are compared by their words."""

# A letter of a script that has no spaces: Thai, Japanese or Chinese.
UNSPACED = r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]"
# Such letters, words, and single marks such as "?" and emoji.
TOKENS = rf"{UNSPACED}|\w+|[^\w\s]"
