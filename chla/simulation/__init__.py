"""Simulated OLCI products of Level 1 or 2, with the samples, outlines and true field that go with them."""
