"""When is the model wrong?"""
