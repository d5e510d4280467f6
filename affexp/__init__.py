"""How a language model lays out emotions inside itself."""
