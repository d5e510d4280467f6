"""Does what was fitted on one corpus hold in another?"""
