# The README's example: a build whose one error scrolls away behind warnings. It writes no file.
all: lexer sizes

lexer sizes:
	gcc -Wall -fsyntax-only $@.c
