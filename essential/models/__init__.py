"""Classifiers over protein ids."""
