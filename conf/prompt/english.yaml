# The defaults in config.yaml.
{}
