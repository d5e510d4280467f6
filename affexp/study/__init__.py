"""The lazy, cached stages of one experiment: corpus -> readings -> selection -> probes."""
