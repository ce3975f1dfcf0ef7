"""Mapping as a batch: what is to do, who does it, and putting the results in place."""
