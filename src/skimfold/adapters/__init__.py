"""What skimfold does around a client's own tools: one `protocol.Adapter` for each client, and its script."""
