"""skim_find: `project` lends the finder, `find` asks it, and `layout` fits the answers to a budget."""
