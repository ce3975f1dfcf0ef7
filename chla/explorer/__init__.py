"""The dashboard of `chla explore`. It uses only the public names of `chla` and `chla.density`."""
