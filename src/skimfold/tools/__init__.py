"""What skimfold does, each operation declared once for every front end."""
