"""How often does the model name the gold emotion?"""
