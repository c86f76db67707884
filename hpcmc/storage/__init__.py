"""Files: HDF5 fields, checkpoints and records, and the formats of other codes."""
