"""What the screens show and do, in plain Python with asyncio. Nothing here imports Textual."""
