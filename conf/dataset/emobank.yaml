# Sentences that people rated for valence, arousal and dominance. It has no labels.
name: emobank
