"""Class means, their distances, and maps of them."""
