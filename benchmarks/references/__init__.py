"""skim_find beside `grep -w`, judged by each language's own compiler or type checker."""
