"""Decoding, the line index, anchors, regions, token counts and the renderer. No I/O."""
