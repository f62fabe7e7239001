"""Add, find, describe, save and compare the stored judges of any kind."""
