"""What skimfold does around the tool calls of Claude Code."""
