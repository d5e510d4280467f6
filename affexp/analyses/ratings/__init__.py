"""Can the ratings of single texts be read from their activations?"""
