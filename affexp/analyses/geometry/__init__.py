"""How are the classes laid out? The paper's measures of each layer."""
