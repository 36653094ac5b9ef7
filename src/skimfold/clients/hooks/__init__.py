"""What skimfold does around a client's own tools: Claude Code's hooks, and the parts that pi's extension shares."""
