"""The command line."""

from affexp.threads import shorten_spinning

# Here, since every command passes this point before it imports NumPy or torch.
shorten_spinning()
