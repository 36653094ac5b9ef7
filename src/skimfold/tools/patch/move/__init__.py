"""Moves symbols and files, and mends the imports.

Each module imports only those before it. `statements` reads and writes imports, `rewriting` holds the files as they
change, `spelling` names one from another, and `loading` finds the cycles that break. `modules` and `symbols` move
files and symbols of Python, JavaScript and TypeScript, `companions` chooses what goes along, `packages` moves Go and
Java, and `plan` is the way in.
"""
