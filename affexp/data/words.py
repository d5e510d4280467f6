"""What counts as a word, wherever texts are compared by their words."""

# Words, single marks such as "?" and emoji, and single letters of scripts that have no spaces.
TOKENS = r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]|\w+|[^\w\s]"
