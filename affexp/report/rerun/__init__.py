"""How well a repeat agrees with its original."""
