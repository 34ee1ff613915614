"""How the format `text` writes a result: its lines, its items, its data, and the frame around."""
