"""Downloading the parts of OLCI products that show some lakes. It needs the `fetch` extra."""
