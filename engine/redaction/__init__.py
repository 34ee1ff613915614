"""What is taken out of text before anyone sees it: terminal escapes and secrets."""
