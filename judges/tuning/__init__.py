"""Improve a judge on the tuning half of gold, and measure the gain on the held-back half."""
