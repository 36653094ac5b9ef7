"""From source to symbols: tree-sitter's grammars, their captures, and recovery from syntax errors."""
