"""Fitting, scoring, diagnosing and storing a model."""
