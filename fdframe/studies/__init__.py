"""Comparative studies: recipes against data sets, a cell at a time, into tables and a report."""
