"""Files and DataFrames to typed columns, and tables back to files. Nothing here knows what a result means."""
