"""What skimfold does around a client's own tools. Each client that allows it has a package here, with three modules:

`registration` says what `install` adds, `tools` turns its results into events for `trim`, and `adapter` answers
whatever else it sends.
"""
