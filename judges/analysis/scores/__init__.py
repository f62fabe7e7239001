"""How close each judge is to people, and how close people are to each other."""
