"""What skimfold keeps on disk: settings, snapshots and the call ledger."""
