"""What the inspector shows and does, in plain Python with asyncio. It imports no Textual."""
