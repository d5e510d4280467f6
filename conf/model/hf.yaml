# Any other model: set model.name to a hub id or a folder.
name: null
