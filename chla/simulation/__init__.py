"""Simulated OLCI products of Level 1 or 2, to try chla on and to test it.

There is no bottom, ice, terrain, saturation or geolocation error, many flags are never raised, and orbit numbers are
approximate. The formats and the atmosphere are written apart from the readers' and the model's, so as to check them.
"""
