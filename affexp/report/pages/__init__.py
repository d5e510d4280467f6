"""The templates' environment, and the pages of a run and of traces."""
