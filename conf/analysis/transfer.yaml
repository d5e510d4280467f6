# Set transfer.path or transfer.name to the second corpus.
steps: [transfer]
