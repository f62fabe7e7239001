"""Write matched rows, and read what they are merged with."""
