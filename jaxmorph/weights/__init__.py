"""Where a model's values come from: model folders, published checkpoints, packages and the hub.

`catalogue.open_model` opens a model by name or folder. `convert` turns a published checkpoint into
a model: `readers` parse the file, and one of the `families` says which tensor goes where.
"""
