"""From spectra to distributions of chlorophyll-a."""
