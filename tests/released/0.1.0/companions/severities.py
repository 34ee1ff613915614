WORDS = ("warning", "error")
