"""Where a name is defined and used, worked out from syntax trees alone.

Each module imports only those before it. `syntax` and `scopes` describe one file by its language's query, `values` and
`library` what an expression may be, and `sources` the tree. `members` (classes), `names` (scopes and imports) and
`resolver` (types, with `fixtures` and `flows`) say what an identifier means. `definitions` and `uses` ask that, and
`finder` is the way in. `renaming` and `conflicts` work out a rename.
"""
