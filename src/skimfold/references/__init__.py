"""Where a name is defined and used, worked out from syntax trees alone.

`finder` is the way in; `definitions`, `uses`, `relations` and `conflicts` each answer one kind of question.
`syntax` and `scopes` describe one file by its language's query, `modules` finds files, and `resolver` joins three
parts that need each other: `names` (scopes and imports), `members` (classes) and `inference` (types of expressions).
"""
