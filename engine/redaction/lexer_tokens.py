"""Tells what a parser calls a token from the token that a service issues.

`NUMBER` and `HUNTER` have one form, so a single word is a parser's only if it is listed here.
"""

import re

from engine.redaction.values import is_chosen, is_words, words_of

_GRAMMAR = """
    ampersand and arrow as assign asterisk at atom attribute backslash bang begin binary block bool
    boolean brace bracket break caret case cdata char character class close colon comma comment
    const constant continue curly dash decimal dedent def default delim delimiter digit directive
    div divide do dollar dot double elif ellipsis else empty end endmarker enum eof eol eq equal
    equals error escape export expr expression false field float fn for from fstring func function
    ge greater gt hash id ident identifier if illegal import in indent int integer invalid keyword
    kw label lambda lbrace lbrack lbracket lcurly le left less let lit literal lpar lparen lsqb lt
    minus mod mul mult multiply name ne neq newline nil nl none not null num number op open operator
    or paren parenthesis percent period pipe plus punct punctuation question quote rbrace rbrack
    rbracket rcurly regex return right rpar rparen rsqb scalar select semi semicolon separator slash
    space star start str string struct sub sym symbol tab tag term text then tilde times tok token
    true type unary unknown value var variable where while whitespace word ws
"""
_GRAMMAR_WORDS = frozenset(_GRAMMAR.split())


def is_lexer_token(value: str) -> bool:
    """As in `;`, `NAME`, `LeftParen`, `TOKEN_BLOCK_END`, `<eos>`, or a pattern."""
    if is_kind_name(value):
        return ("_" in value and not is_chosen(value)) or names_a_token(value)
    is_marker = re.fullmatch(r"<[A-Za-z_/|]++>|\[[A-Z]++\]", value) and is_words(value)
    is_colour_or_sign = re.fullmatch(r"\W{1,3}|#[0-9a-fA-F]{6}", value)
    is_pattern = re.search(r"a-z|A-Z|\\[wds]", value) and "[" in value
    return bool(is_marker or is_colour_or_sign or is_pattern)


def is_kind_name(value: str) -> bool:
    """Whether it is written as constants and types are."""
    return re.fullmatch(r"[A-Z_]++|(?:[A-Z][a-z]++)++", value) is not None and is_words(value)


def names_a_token(identifier: str) -> bool:
    words = words_of(identifier)
    is_a_secrets = "secret" in words or is_chosen(identifier)
    return not is_a_secrets and not _GRAMMAR_WORDS.isdisjoint(words)
