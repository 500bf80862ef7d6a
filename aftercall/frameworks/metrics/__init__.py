"""What a call measures, apart from its words: its timing and its cost."""
