"""People, their roles in each study, and how they are invited and signed in."""
