struct token { struct token *next; };

struct token *advance(struct token *token)
{
    return tok->next;
}
