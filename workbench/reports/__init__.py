"""What the engine found, written out for people: terminal text, Markdown and HTML."""
