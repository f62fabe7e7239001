"""The leaderboard as data: each model's best figure, and how the models compare."""
