"""Does adding a direction change what the model writes?"""
