"""Reads the permission rules of a client, which do not reach into skimfold or the servers behind it."""
