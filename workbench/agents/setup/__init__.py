"""`workbench setup`: has an agent load the shell functions, tells it of them, and undoes both."""
