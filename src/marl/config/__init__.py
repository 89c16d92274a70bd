"""YAML and legacy INI files in, one validated Experiment out."""
