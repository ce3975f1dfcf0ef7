"""Labels to a model: the global one, and its calibration to a region."""
