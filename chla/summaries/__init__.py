"""From finished maps to series and composites. Nothing here reads a scene or needs torch."""
